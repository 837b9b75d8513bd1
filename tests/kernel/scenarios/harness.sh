#!/bin/bash
# The guest itself.

scenario_machine() {
	uname -r >release
	nproc >cpus
	diskstats vda nvme0n1 sda >disks
}
