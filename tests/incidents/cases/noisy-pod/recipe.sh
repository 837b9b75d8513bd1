#!/bin/bash
api=kubepods.slice/kubepods-pod1f0c2d3e_44aa_4b1c_9d2e_0a1b2c3d4e5f.slice/cri-containerd-$(printf '3c%.0s' {1..32}).scope
batch=kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-pod9b7e6a5c_11bb_4c2d_8e3f_5f4e3d2c1b0a.slice/cri-containerd-$(printf 'e7%.0s' {1..32}).scope
cgroup "$api"
cgroup "$batch"
memory_disk nullb0 3000 2
filesystem xfs /dev/nullb0
fill /mnt/index 16
fill /mnt/events 32
sync
inside "$api" client python3 lookup /mnt/index
capture -d /mnt --files
pause 4
cause_begins
inside "$batch" python_as python3 scan /mnt/events 20 3
cause_ends
pause 2
