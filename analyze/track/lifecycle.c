#include "analyze/track/lifecycle.h"

#include <stdlib.h>

#include "base/util.h"

const char *const op_names[] = { "read", "write", "discard", "flush", "passthrough", NULL };
const char *const outcome_names[] = { "completed", "unfinished", "lost", NULL };
const char *const stage_names[] = {
	"remapped", "submitted", "queued", "in-device", "flushing", NULL
};

static const char *const scsi_statuses[] = {
	[0x02] = "SCSI CHECK CONDITION",
	[0x04] = "SCSI CONDITION MET",
	[0x08] = "SCSI BUSY",
	[0x18] = "SCSI RESERVATION CONFLICT",
	[0x28] = "SCSI TASK SET FULL",
	[0x30] = "SCSI ACA ACTIVE",
	[0x40] = "SCSI TASK ABORTED",
};

/* An errno is negative. Old kernels give a passthrough command the device's own status. */
const char *request_error_name(const struct request *request)
{
	if (request->op != OP_PASSTHROUGH || request->error <= 0)
		return request->error ? strerrorname_np(abs(request->error)) : NULL;
	if ((size_t)request->error < ARRAY_SIZE(scsi_statuses) && scsi_statuses[request->error])
		return scsi_statuses[request->error];
	return "device status";
}
