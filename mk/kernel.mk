# Scenarios in real kernels under QEMU: see tests/kernel/README.md.
.PHONY: test-kernel

# The guests need both CPUs, so they run after all the other tests, even under -j.
test:
	$(MAKE) test-kernel

test-kernel: all
	$(PYTEST) tests/kernel
