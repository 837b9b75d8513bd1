/* Puts drivers' timeouts and statuses, and the kernel's messages, into words. */
#include <inttypes.h>
#include <stdio.h>

#include "analyze/track/waits/state.h"
#include "base/text.h"

#define NVME_STATUS_MASK 0x7ff /* The bits above say whether to retry. */

static const char *const sense_keys[16] = {
	[1] = "recovered error", [2] = "not ready",        [3] = "medium error",
	[4] = "hardware error",  [5] = "illegal request",  [6] = "unit attention",
	[7] = "data protect",    [11] = "aborted command",
};

static const char *const host_bytes[16] = {
	[1] = "no connection",
	[2] = "bus busy",
	[3] = "timed out",
	[4] = "bad target",
	[5] = "aborted",
	[7] = "host error",
	[8] = "reset",
	[11] = "soft error",
	[14] = "transport disrupted",
	[15] = "transport failed",
};

static const char *scsi_meaning(const struct side_driver *driver)
{
	uint8_t host = driver->status >> 16, status = driver->status;

	if (host)
		return host < ARRAY_SIZE(host_bytes) ? host_bytes[host] : NULL;
	if (status == 0x02)
		return sense_keys[driver->sense >> 16 & 15] ?: "check condition";
	return status == 0x08   ? "busy"
	       : status == 0x18 ? "reservation conflict"
	       : status == 0x28 ? "task set full"
				: NULL;
}

static const char *nvme_meaning(uint32_t status)
{
	static const char *const types[] = { "generic error", "command error", "media error",
					     "path error" };

	if (!status)
		return "success";
	if (status == 0x07 || status == 0x371)
		return "aborted, as after a timeout";
	return status >> 8 < ARRAY_SIZE(types) ? types[status >> 8] : "vendor's error";
}

static enum note_kind describe_scsi(char *text, size_t size, const struct side_event *side)
{
	const struct side_driver *driver = &side->driver;
	const char *meaning = scsi_meaning(driver);
	size_t used;

	if (driver->bytes)
		used = snprintf(text, size, "A SCSI %s at sector %" PRIu64,
				driver->opcode & 2 ? "write" : "read", driver->sector);
	else
		used = snprintf(text, size, "SCSI command 0x%02x", driver->opcode);
	if (side->kind == SIDE_SCSI_TIMEOUT) {
		snprintf(text + used, size - used, " timed out");
		return NOTE_TIMEOUT;
	}
	if (side->kind == SIDE_SCSI_REFUSED) {
		snprintf(text + used, size - used, " was refused by its host, to be sent again");
		return NOTE_REFUSED;
	}
	snprintf(text + used, size - used, " ended with result 0x%x%s%s", driver->status,
		 meaning ? ": " : "", meaning ?: "");
	return NOTE_STATUS;
}

static enum note_kind describe(char *text, size_t size, const struct side_event *side)
{
	uint32_t status = side->driver.status & NVME_STATUS_MASK, retries = side->driver.retries;

	if (side->kind == SIDE_KERNEL_MESSAGE) {
		text_sanitize(text, size, side->text, strlen(side->text));
		return NOTE_LOG_LINE;
	}
	if (side->kind != SIDE_NVME_STATUS)
		return describe_scsi(text, size, side);
	snprintf(text, size, "An NVMe command ended with status 0x%x (%s) after %u %s", status,
		 nvme_meaning(status), retries, retries == 1 ? "retry" : "retries");
	return NOTE_STATUS;
}

void notes_publish(struct wait_tracker *tracker, const struct side_event *side)
{
	char text[MAX_SIDE_TEXT_BYTES];
	enum note_kind kind = describe(text, sizeof(text), side);
	struct kernel_note *note =
		publisher_add(&tracker->dispatcher->publisher, RECORD_KERNEL_NOTE,
			      waits_now(tracker), sizeof(*note) + strlen(text) + 1);

	if (!note)
		return;
	note->kind = kind;
	note->disk = kind == NOTE_LOG_LINE ? 0 : side->driver.disk;
	memcpy(note->text, text, strlen(text) + 1);
}
