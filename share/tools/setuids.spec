# Changes of user id
#
# `was` is the real user before the call. An id of -1 leaves that one as it is.

r:__sys_setuid was=$entry($uid):user uid:s32 $retval:errno
r:__sys_setreuid was=$entry($uid):user ruid:s32 euid:s32 $retval:errno
r:__sys_setresuid was=$entry($uid):user ruid:s32 euid:s32 suid:s32 $retval:errno
r:__sys_setfsuid uid:s32 previous=$retval:s32
