"""What the tests of one subject share, a module for each. What all tests share is in `harness`."""
