.PHONY: test-threads
test: test-threads

# ThreadSanitizer needs a fixed layout of memory on kernels that randomize 32 bits of each address.
test-threads:
	$(MAKE) BUILD=$(BUILD)/threads CFLAGS='-O1 -g1 -fsanitize=thread' PROGRAMS=ioparse ONLY='$(or $(ONLY),test_threads)' \
		PYTHON='setarch -R $(PYTHON)' PYTEST_FLAGS='-n auto $(PYTEST_FLAGS)' test-cli
