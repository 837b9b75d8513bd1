#include "formats/events/layout.h"

#define AS_FIELD(type, member)                                                                     \
	{                                                                                          \
		type, offsetof(struct side_event, member)                                          \
	}
#define NUMBER(member)                                                                             \
	AS_FIELD(sizeof(((struct side_event *)0)->member) == 8 ? BODY_U64 : BODY_U32, member)
#define NAME(member) AS_FIELD(BODY_NAME, member)
#define STACK(member) AS_FIELD(BODY_STACK, member)
#define KIND(kind) [(kind)-SIDE_START]

#define FILE_INODE NUMBER(file.inode.number), NUMBER(file.inode.device), NUMBER(file.inode.disk)
#define COMMIT NUMBER(commit.number), NUMBER(commit.device), NUMBER(commit.disk)
#define SCSI                                                                                       \
	NUMBER(driver.disk), NUMBER(driver.status), NUMBER(driver.sense), NUMBER(driver.opcode),   \
		NUMBER(driver.sector), NUMBER(driver.bytes)

const struct body_field side_bodies[SIDE_KIND_LIMIT - SIDE_START][MAX_BODY_FIELDS + 1] = {
	KIND(SIDE_START) = { NUMBER(start.features), NUMBER(start.missing),
			     NUMBER(start.cpu_count) },
	KIND(SIDE_LOST) = { NUMBER(lost.count), NUMBER(lost.until_ns) },
	KIND(SIDE_SLEEP) = { STACK(sleep.stack), NUMBER(sleep.earlier_ns) },
	KIND(SIDE_WAKE) = { NUMBER(wake.pid) },
	KIND(SIDE_BIO) = { NUMBER(bio.device), NUMBER(bio.sector), NUMBER(bio.bytes),
			   NUMBER(bio.categories), NUMBER(bio.inode.number),
			   NUMBER(bio.inode.device), NUMBER(bio.inode.disk), NAME(bio.cgroup) },
	KIND(SIDE_SUBMISSION) = { NUMBER(submission.device), NUMBER(submission.sector),
				  NUMBER(submission.bytes), STACK(submission.stack),
				  NUMBER(submission.weight) },
	KIND(SIDE_FSYNC_BEGIN) = { FILE_INODE },
	KIND(SIDE_FSYNC_END) = { FILE_INODE, NUMBER(file.error) },
	KIND(SIDE_COMMIT_BEGIN) = { COMMIT },
	KIND(SIDE_COMMIT_END) = { COMMIT },
	KIND(SIDE_LOG_FORCE) = { COMMIT },
	KIND(SIDE_WRITEBACK_PASS) = { FILE_INODE, NAME(file.cgroup) },
	KIND(SIDE_WRITEBACK_BEGIN) = { FILE_INODE, NAME(file.cgroup) },
	KIND(SIDE_WRITEBACK_END) = { FILE_INODE, NAME(file.cgroup), NUMBER(file.pages) },
	KIND(SIDE_PAGE_WAIT) = { FILE_INODE, NUMBER(file.page) },
	KIND(SIDE_DIRTY_INODE) = { FILE_INODE },
	KIND(SIDE_DIRTY_PAGE) = { FILE_INODE, NUMBER(file.page) },
	KIND(SIDE_DIRTY_PAUSE) = { NUMBER(pause.disk), NUMBER(pause.pause_ns),
				   NUMBER(pause.dirty_pages), NUMBER(pause.limit_pages),
				   NAME(pause.cgroup) },
	KIND(SIDE_FORK) = { NUMBER(task.pid) },
	KIND(SIDE_CGROUP_MOVE) = { NUMBER(task.pid) },
	KIND(SIDE_SCSI_TIMEOUT) = { SCSI },
	KIND(SIDE_SCSI_REFUSED) = { SCSI },
	KIND(SIDE_SCSI_RESULT) = { SCSI },
	KIND(SIDE_NVME_STATUS) = { NUMBER(driver.disk), NUMBER(driver.status),
				   NUMBER(driver.retries) },
};
