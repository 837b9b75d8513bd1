#!/bin/bash
pod=kubepods/burstable/pod7c1d9e20-5a6b-4c7d-8e9f-102132435465
container=$pod/$(printf '8b%.0s' {1..32})
cgroup "$container"
memory_disk nullb0 3000 4
mkswap -q /dev/nullb0
swapon /dev/nullb0
inside "$container" client ranker touch 36
capture -d /dev/nullb0
pause 2
cause_begins
echo 26M >"$cgroups/$pod/memory.max"
pause 6
