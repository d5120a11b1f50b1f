"""The entry point of `python -m sidestep` and `torchrun -m sidestep`."""

from sidestep.cli.app import main

if __name__ == "__main__":
    main()
