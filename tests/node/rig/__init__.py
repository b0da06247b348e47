"""What the tests of the real node run on. The fixtures that hand these out are in conftest.py."""
