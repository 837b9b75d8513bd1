# Each tests/fuzz/fuzz_NAME.c is a libFuzzer target, with its seeds in tests/fuzz/seeds/NAME and any
# dictionary in tests/fuzz/NAME.dict. One allocation may be as large as a zstd window.
# `make fuzz FUZZ_TARGETS=blktrace FUZZ_SECONDS=60` runs one for a minute.
FUZZ_TARGETS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 600
FUZZ_CC ?= clang
FUZZ_PARTS = $(BUILD)/obj/tests/fuzz/fuzz_%.o $(BUILD)/obj/tests/fuzz/track.o \
	$(BUILD)/libcapture.a $(SHARED_ARCHIVES)
FUZZ_LIBRARIES = $(call libraries,$(IOPARSE_PACKAGES) $(TRACING))

.PHONY: fuzz

# Without libtracecmd, which is not ours to fuzz. What is found stays in $(BUILD)/fuzz for next time.
fuzz:
	$(MAKE) BUILD=$(BUILD)/fuzz CC=$(FUZZ_CC) TRACECMD= \
		CFLAGS='-O1 -g $(SANITIZE) -fsanitize=fuzzer-no-link' $(FUZZ_TARGETS:%=$(BUILD)/fuzz/fuzzers/%)
	@set -e; for target in $(FUZZ_TARGETS); do \
		mkdir -p $(BUILD)/fuzz/corpus/$$target; \
		$(BUILD)/fuzz/fuzzers/$$target -max_total_time=$(FUZZ_SECONDS) -max_len=20000 -timeout=20 \
			-malloc_limit_mb=4096 $$(ls tests/fuzz/$$target.dict 2>/dev/null | sed s/^/-dict=/) \
			-print_final_stats=1 -artifact_prefix=$(BUILD)/fuzz/$$target- \
			$(BUILD)/fuzz/corpus/$$target tests/fuzz/seeds/$$target; \
	done

$(BUILD)/fuzzers/%: $(FUZZ_PARTS)
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(FUZZ_LIBRARIES)

$(BUILD)/replayers/%: $(BUILD)/obj/tests/fuzz/replay.o $(FUZZ_PARTS)
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(FUZZ_LIBRARIES)

test-programs: $(FUZZ_TARGETS:%=$(BUILD)/replayers/%)
