#!/bin/bash
memory_disk nullb0 6000 1
filesystem xfs /dev/nullb0
mkdir /mnt/photos
for photo in {1..20}; do
	fill "/mnt/photos/$photo.raw" 3
done
forget_cached_files /mnt/photos/*
warm tar
capture -d /mnt --files
tar -cf /mnt/photos.tar -C /mnt photos
sync
