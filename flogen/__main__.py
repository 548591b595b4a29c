"""`python -m flogen`, which is also how torchrun starts it."""

from flogen.cli import main

raise SystemExit(main())
