# Stages every reason for a wait in both kernels, which takes too long for `make test`.
.PHONY: test-waits

test-waits: all
	$(PYTEST) tests/kernel/every_wait.py
