#!/bin/bash
# Stages each reason for a wait. The program `app` leaves its own account of the time in clock.json.

# timed SETUP OPERATION: runs both in Python. Blocked time is what passed neither on a CPU nor in
# line for one.
timed() {
	[[ -e /tmp/app ]] || ln -s /usr/bin/python3 /tmp/app
	(
		[[ ! -d /tmp/cgroups/app ]] || echo 0 >/tmp/cgroups/app/cgroup.procs
		exec /tmp/app -ISc "
import mmap, os, time
page = mmap.mmap(-1, 4096)
def clocks():
    with open('/proc/thread-self/schedstat') as file:
        return time.monotonic_ns(), time.thread_time_ns() + int(file.read().split()[1])
$1
start, busy = clocks()
$2
end, busier = clocks()
print('{\"pid\": %d, \"start_ns\": %d, \"end_ns\": %d, \"blocked_ns\": %d}'
      % (os.getpid(), start, end, end - start - busier + busy))"
	) >clock.json
}

# in_cgroup NAME COMMAND...
in_cgroup() (
	echo 0 >"/tmp/cgroups/$1/cgroup.procs"
	exec "${@:2}"
)

# make_cgroups NAME...: each has the io and memory controllers, and is at /tmp/cgroups/NAME.
make_cgroups() {
	local name
	mkdir -p /tmp/cgroups
	mount -t cgroup2 none /tmp/cgroups
	defer umount /tmp/cgroups
	echo +io +memory >/tmp/cgroups/cgroup.subtree_control
	defer eval 'echo -io -memory >/tmp/cgroups/cgroup.subtree_control'
	for name; do
		mkdir "/tmp/cgroups/$name"
		defer wait_until rmdir "/tmp/cgroups/$name"
	done
}

# set_knob FILE VALUE: puts the old value back when the scenario ends.
set_knob() {
	defer eval "echo $(<"$1") >$1"
	echo "$2" >"$1"
}

# disk_takes MILLISECONDS: from now on, for each command of scsi_debug.
disk_takes() {
	settle sdb
	echo $(($1 * 1000000)) >/sys/bus/pseudo/drivers/scsi_debug/ndelay
}

# disk_with FILE_SYSTEM [MOUNT_OPTIONS]: /dev/sdb has no write cache, and is mounted at /mnt.
disk_with() {
	scsi_debug dev_size_mb=400 ndelay=1000 max_queue=2
	echo 'temporary write through' | tee /sys/block/sdb/device/scsi_disk/*/cache_type >/dev/null
	scheduler sdb mq-deadline
	set_queue sdb nr_requests 128
	set_queue sdb max_sectors_kb 128
	if [[ $1 == btrfs ]]; then
		modprobe btrfs
		mkfs.btrfs -qfK /dev/sdb >/dev/null
		mount /dev/sdb /mnt
		defer umount /mnt
	else
		mount_fresh "$1" /dev/sdb "${2:-}"
	fi
}

record_waits() {
	record "$1" -- --call-stacks=1 --waits
}

scenario_wait_read() {
	null_blk irqmode=2 completion_nsec=400000000
	workload() {
		timed "direct, cached = (os.open('/dev/nullb0', flag) for flag in (os.O_DIRECT, 0))" \
			'os.preadv(direct, [page], 4096); os.pread(cached, 4096, 1 << 20)'
	}
	record_waits nullb0
}

scenario_wait_write() {
	null_blk irqmode=2 completion_nsec=400000000
	workload() {
		timed "direct, cached = (os.open('/dev/nullb0', os.O_RDWR | flag) for flag in (os.O_DIRECT, 0))" \
			'os.pwrite(direct, page, 4096); os.pwrite(cached, page, 1 << 20); os.fsync(cached)'
	}
	record_waits nullb0
}

# Only a null_blk that is made through configfs can have a write cache.
scenario_wait_flush() {
	local disk=/sys/kernel/config/nullb/nullb0 setting
	null_blk nr_devices=0
	mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
	mkdir $disk
	defer rmdir $disk
	for setting in memory_backed=1 cache_size=4 irqmode=2 completion_nsec=400000000 power=1; do
		echo "${setting#*=}" >"$disk/${setting%=*}"
	done
	workload() { timed "disk = os.open('/dev/nullb0', os.O_RDWR)" 'os.fsync(disk); os.fsync(disk)'; }
	record_waits nullb0
}

# A change of mode dirties no page, so all of the fsync is the commit.
stage_journal() {
	disk_with "$1"
	touch /mnt/orders.db
	sync
	disk_takes 200
	workload() {
		timed "file = os.open('/mnt/orders.db', os.O_RDWR)" \
			'for mode in 0o600, 0o640: os.fchmod(file, mode); os.fsync(file)'
	}
	record_waits sdb
}

scenario_wait_journal_ext4() { stage_journal ext4; }
scenario_wait_journal_xfs() { stage_journal xfs; }
scenario_wait_journal_btrfs() { stage_journal btrfs; }

scenario_wait_dirty_limit() {
	disk_with ext4
	disk_takes 50
	defer eval "echo $(</proc/sys/vm/dirty_ratio) >/proc/sys/vm/dirty_ratio"
	echo $((2 << 20)) >/proc/sys/vm/dirty_bytes
	workload() {
		timed "file = os.open('/mnt/export.log', os.O_WRONLY | os.O_CREAT)" \
			'for _ in range(8): os.write(file, bytes(1 << 20))'
	}
	record_waits sdb
}

read_six_blocks() {
	timed "disk = os.open('/dev/nullb0', os.O_DIRECT)" \
		'for block in range(1, 7): os.preadv(disk, [page], block << 26)'
}

scenario_wait_io_max() {
	null_blk
	make_cgroups app
	echo "$(</sys/block/nullb0/dev) riops=4" >/tmp/cgroups/app/io.max
	workload() { read_six_blocks; }
	record_waits nullb0
}

scenario_wait_iocost() {
	null_blk
	make_cgroups app
	echo "$(</sys/block/nullb0/dev) ctrl=user rbps=1000000 rseqiops=4 rrandiops=4" >/tmp/cgroups/io.cost.model
	echo "$(</sys/block/nullb0/dev) enable=1 ctrl=user min=100 max=100" >/tmp/cgroups/io.cost.qos
	workload() { read_six_blocks; }
	record_waits nullb0
}

# Pages that lie apart make a request each, and writeback throttling lets only a few out at once.
scenario_wait_wbt() {
	null_blk irqmode=2 completion_nsec=100000000
	scheduler nullb0 none
	set_queue nullb0 wbt_lat_usec 2000
	workload() {
		timed "disk = os.open('/dev/nullb0', os.O_RDWR)
for block in range(400): os.pwrite(disk, page, block << 16)" 'os.fsync(disk)'
	}
	record_waits nullb0
}

scenario_wait_no_tag() {
	null_blk irqmode=2 completion_nsec=50000000 hw_queue_depth=1
	scheduler nullb0 none
	set_queue nullb0 max_sectors_kb 4
	workload() {
		timed "disk, pages = os.open('/dev/nullb0', os.O_DIRECT), mmap.mmap(-1, 30 * 4096)" \
			'os.preadv(disk, [pages], 4096)'
	}
	record_waits nullb0
}

# Advice 21 is MADV_PAGEOUT. The pages stay cached while they are written, so they go in two steps.
scenario_wait_swap() {
	scsi_debug ndelay=1000
	make_cgroups app
	mkswap -q /dev/sdb
	swapon /dev/sdb
	defer swapoff /dev/sdb
	set_knob /proc/sys/vm/page-cluster 0
	disk_takes 100
	workload() {
		timed "memory = mmap.mmap(-1, 8 << 12, mmap.MAP_PRIVATE)
memory.write(b'x' * len(memory))
memory.madvise(21)
time.sleep(2)
try:
    with open('/tmp/cgroups/app/memory.reclaim', 'w') as file: file.write('64K')
except OSError: pass
time.sleep(2)" 'memory[::4096]'
	}
	record_waits sdb
}

# With no swap, nothing can be freed, and the kernel makes a cgroup above memory.high sleep.
scenario_wait_reclaim() {
	null_blk
	make_cgroups app
	workload() {
		read_blocks nullb0 1
		timed "memory = mmap.mmap(-1, 64 << 20, mmap.MAP_PRIVATE)
high = os.open('/tmp/cgroups/app/memory.high', os.O_WRONLY)
os.write(high, open('/tmp/cgroups/app/memory.current', 'rb').read())" \
			"while time.monotonic_ns() - start < 2e9: memory.write(page)
os.write(high, b'max')"
	}
	record_waits nullb0
}

# A direct write that extends a file holds the inode's lock until the disk has answered.
scenario_wait_lock() {
	disk_with ext4
	dd if=/dev/zero of=/mnt/orders.db bs=4k count=1 conv=fsync status=none
	disk_takes 900
	workload() {
		timed "file = os.open('/mnt/orders.db', os.O_RDWR | os.O_DIRECT)
if not os.fork():
    with open('/proc/self/comm', 'w') as name: name.write('holder')
    os.pwrite(file, page, 4096)
    os._exit(0)
while open('/sys/block/sdb/inflight').read().split() == ['0', '0']: time.sleep(.01)" \
			'os.fchmod(file, 0o600)'
	}
	record_waits sdb
}

scenario_wait_frozen() {
	mount_fresh ext4 /dev/vda
	mkfifo /tmp/writing
	defer rm /tmp/writing
	workload() {
		touch /mnt/orders.db
		(: </tmp/writing; fsfreeze -f /mnt; : >/tmp/writing; pause 1.5; fsfreeze -u /mnt) &
		timed "file = os.open('/mnt/orders.db', os.O_RDWR)
open('/tmp/writing', 'w').close()
open('/tmp/writing').read()" 'os.write(file, page)'
		wait $!
	}
	record_waits vda
}

# The parent of a vfork sleeps until its child runs a program, and this child first opens a pipe.
scenario_wait_other() {
	null_blk
	mkfifo /tmp/spawning
	defer rm /tmp/spawning
	workload() {
		read_blocks nullb0 1
		timed "if not os.fork():
    time.sleep(1.5)
    os._exit(open('/tmp/spawning', 'w').close() or 0)" \
			"os.posix_spawn('/usr/bin/true', ['true'], {}, file_actions=[(os.POSIX_SPAWN_OPEN, 9, '/tmp/spawning', os.O_RDONLY, 0)])"
	}
	record_waits nullb0
}

# `backup` fills the page cache and exits, and the commits of `app` then wait for its pages.
stage_storm() {
	disk_with "$@"
	make_cgroups app backup
	cp /usr/bin/dd /tmp/backup
	defer eval "echo $(</proc/sys/vm/dirty_background_ratio) >/proc/sys/vm/dirty_background_ratio"
	echo $((4 << 20)) >/proc/sys/vm/dirty_background_bytes
	mkfifo /tmp/storm
	defer rm /tmp/storm
	disk_takes 20
	workload() {
		(: </tmp/storm; in_cgroup backup /tmp/backup if=/dev/zero of=/mnt/dump.tar bs=1M count=32 status=none) &
		timed "file = os.open('/mnt/orders.db', os.O_RDWR | os.O_CREAT)" "for commit in range(30):
    if commit == 12: open('/tmp/storm', 'w').close()
    os.write(file, page); os.fsync(file); time.sleep(.05)"
		wait $!
	}
	record_waits sdb
}

# With dioread_lock, as before Linux 5.6, a commit waits for the data of every growing file.
scenario_storm_ext4() { stage_storm ext4 dioread_lock; }
scenario_storm_xfs() { stage_storm xfs; }
scenario_storm_btrfs() { stage_storm btrfs; }
