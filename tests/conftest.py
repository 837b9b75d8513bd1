"""Lets every test import the helpers in tests/support."""
import pytest

pytest.register_assert_rewrite("support")
