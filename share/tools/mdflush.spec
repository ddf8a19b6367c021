# Flushes of software RAID devices
#
# A flush waits for all disks of the array, so it can explain a spike in latency.

p:md_flush_request disk=bio->bi_bdev->bd_disk->disk_name
or p:md_mod:md_flush_request disk=bio->bi_bdev->bd_disk->disk_name
