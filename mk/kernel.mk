# Scenarios in real kernels under QEMU: see tests/kernel/README.md.
.PHONY: test-kernel

test: test-kernel

test-kernel: all
	$(PYTEST) tests/kernel
