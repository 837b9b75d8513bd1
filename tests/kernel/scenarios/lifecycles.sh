#!/bin/bash
# Whatever the block layer does to a request, the report must count what the kernel counts.

readonly SCSI_DEBUG=/sys/bus/pseudo/drivers/scsi_debug

scenario_known_latency() {
	null_blk irqmode=2 completion_nsec=5000000 hw_queue_depth=1
	scheduler nullb0 mq-deadline
	set_queue nullb0 nr_requests 64
	workload() { job --name=reader --filename=/dev/nullb0 --rw=randread --bs=8k --iodepth=8 --number_ios=300; }
	record nullb0
}

scenario_merges() {
	scsi_debug ndelay=8000000 max_queue=2
	scheduler sdb mq-deadline
	set_queue sdb nr_requests 128
	workload() {
		job --filename=/dev/sdb --bs=4k --iodepth=32 --size=1m \
			--name=forward --rw=write \
			--name=backward --rw=read:-8k --offset=32m \
			--name=shuffled --rw=randread --offset=64m --size=256k --loops=4 --iodepth=64 \
			--iodepth_batch_submit=64
	}
	record_both sdb
}

scenario_xfs_bfq_splits() {
	scheduler vda bfq
	set_queue vda max_sectors_kb 128
	mount_fresh xfs /dev/vda
	workload() {
		dd if=/dev/zero of=/mnt/backup bs=1M count=8 conv=fsync status=none &
		dd if=/dev/zero of=/mnt/media bs=1M count=8 oflag=direct status=none
		wait $!
		sync
	}
	record_both vda
}

scenario_errors_requeues() {
	scsi_debug ndelay=200000
	scheduler sdb mq-deadline
	workload() {
		echo 2 >"$SCSI_DEBUG"/opts # a medium error at sector 4660
		attempt dd dd if=/dev/sdb of=/dev/null bs=64k count=40 iflag=direct conv=noerror
		echo 0x8000 >"$SCSI_DEBUG"/opts # the host reports busy
		echo 25 >"$SCSI_DEBUG"/every_nth
		job --name=reader --filename=/dev/sdb --offset=16m --rw=randread --iodepth=8 --number_ios=200
		echo 0 >"$SCSI_DEBUG"/opts
	}
	record_both sdb
}

scenario_discard_zeroes() {
	scsi_debug lbpu=1 lbpws=1
	workload() {
		blkdiscard -f -l 20M -p 1M /dev/sdb 2>/dev/null
		blkdiscard -f /dev/sdb 2>/dev/null
		blkdiscard -fz -l 8M /dev/sdb 2>/dev/null
		echo 1 >/sys/block/sdb/device/rescan # passthrough commands
	}
	record_both sdb
}

# NVMe joins scattered discards into one request, and the kernel traces no merge for it.
scenario_discard_ranges() {
	mount_fresh xfs /dev/nvme0n1 discard
	head -c $((60 * 32768)) /dev/zero | split -db 32768 - /mnt/
	sync
	workload() { rm /mnt/*[02468]; xfs_freeze -f /mnt; xfs_freeze -u /mnt; }
	record nvme0n1
}

scenario_same_sector() {
	null_blk irqmode=2 completion_nsec=2000000
	workload() {
		job --name=hot --filename=/dev/nullb0 --rw=randread --norandommap --size=16k --io_size=1m \
			--iodepth=16 --numjobs=2
	}
	record nullb0
}

# The disk ignores one command; the kernel gives up on it after two seconds and sends it again.
scenario_timeout_retry() {
	scsi_debug ndelay=500000
	scheduler sdb none
	echo 2 >/sys/block/sdb/device/timeout
	workload() {
		echo 4 >"$SCSI_DEBUG"/opts
		echo 100 >"$SCSI_DEBUG"/every_nth
		# On one CPU, because the driver's count can pass its 100th command unseen on two.
		read_blocks_on 1 sdb 75 &
		read_blocks_on 1 sdb 75 skip=1000
		wait $!
		echo 0 >"$SCSI_DEBUG"/opts
	}
	record sdb
}

scenario_noisy_neighbour() {
	null_blk irqmode=2 completion_nsec=3000000 hw_queue_depth=2
	scheduler nullb0 mq-deadline
	set_queue nullb0 nr_requests 128
	ln -sf "$(type -P fio)" /tmp/postgres
	ln -sf "$(type -P fio)" /tmp/rsync
	workload() {
		local flags=(--output=/dev/null --filename=/dev/nullb0 --direct=1 --rw=randread)
		/tmp/postgres --name=query "${flags[@]}" --bs=8k --thinktime=5ms --time_based --runtime=200 &
		local victim=$!
		wait_until eval '! is_idle nullb0'
		pause 2
		/tmp/rsync --name=copy "${flags[@]}" --bs=64k --ioengine=libaio --iodepth=64 --number_ios=1500
		pause 1
		kill -TERM "$victim"
		wait "$victim" || (($? == 128))
	}
	record nullb0
}

scenario_zoned() {
	null_blk zoned=1 zone_size=4
	scheduler nullb0 mq-deadline
	workload() {
		write_blocks nullb0 20 conv=notrunc
		write_blocks nullb0 20 seek=1024 conv=notrunc
		blkzone finish -o 8192 -c 1 /dev/nullb0
		blkzone reset -c 2 /dev/nullb0
		read_blocks nullb0 10
	}
	record nullb0
}

# Both ends of the capture fall in the middle of the workload, which ends with the scenario.
scenario_busy_throughout() {
	null_blk irqmode=2 completion_nsec=2000000 hw_queue_depth=4
	scheduler nullb0 mq-deadline
	job --filename=/dev/nullb0 --thread --time_based --runtime=200 --iodepth=16 \
		--name=random --rw=randrw --name=sequential --rw=write &
	wait_until has_completed nullb0 200
	iocap -d /dev/nullb0 -o trace -w 1.5 2>iocap.err
}
