# A flight recorder in the guest for half an hour. It is too long for `make test`.
SOAK_MINUTES ?= 30
SOAK_KERNEL ?= 6.12
SOAK_FLAGS ?=

.PHONY: soak

soak: all
	rm -rf $(BUILD)/soak
	install -D -t $(BUILD)/soak/bin $(BUILD)/iocap
	echo $(SOAK_MINUTES) >$(BUILD)/soak/minutes
	echo $(SOAK_FLAGS) >$(BUILD)/soak/flags
	tests/kernel/guest/boot -k $(SOAK_KERNEL) -t $$((60 * $(SOAK_MINUTES) + 600)) $(BUILD)/soak tests/kernel/soak.sh
