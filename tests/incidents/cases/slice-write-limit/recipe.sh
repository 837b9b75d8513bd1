#!/bin/bash
service=tenant.slice/tenant-shop.slice/ledger.service
cgroup $service
memory_disk nullb0 500 16
filesystem xfs /dev/nullb0
inside $service client ledger commit /mnt/ledger.db wal 60000
capture -d /mnt --files
pause 4
cause_begins
echo "$(</sys/block/nullb0/dev) wbps=262144" >"$cgroups/tenant.slice/io.max"
pause 6
