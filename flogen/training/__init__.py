"""One trainer for every experiment. Nothing here knows any physics."""
