from flogen.cli import main

raise SystemExit(main())
