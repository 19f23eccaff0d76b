"""`python -m nd4jops`."""

from nd4jops._cli import main

if __name__ == "__main__":
    main()
