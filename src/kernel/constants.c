#include "kernel/constants.h"

/* The C library's <fcntl.h> has 0 for O_LARGEFILE, which the kernel sets in every file. */
#include <linux/capability.h>
#include <linux/fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/mman.h>

#include "base/text.h"

#define O_ASYNC FASYNC
#define NAMED(constant)                                                                            \
	{                                                                                          \
		.name = #constant, .value = (constant)                                             \
	}

/* Of several names for one value, the first is shown. */
static struct member families[] = {
	NAMED(AF_UNSPEC),  NAMED(AF_UNIX),	NAMED(AF_LOCAL),      NAMED(AF_INET),
	NAMED(AF_AX25),	   NAMED(AF_IPX),	NAMED(AF_APPLETALK),  NAMED(AF_NETROM),
	NAMED(AF_BRIDGE),  NAMED(AF_ATMPVC),	NAMED(AF_X25),	      NAMED(AF_INET6),
	NAMED(AF_ROSE),	   NAMED(AF_DECnet),	NAMED(AF_NETBEUI),    NAMED(AF_SECURITY),
	NAMED(AF_KEY),	   NAMED(AF_NETLINK),	NAMED(AF_ROUTE),      NAMED(AF_PACKET),
	NAMED(AF_ASH),	   NAMED(AF_ECONET),	NAMED(AF_ATMSVC),     NAMED(AF_RDS),
	NAMED(AF_SNA),	   NAMED(AF_IRDA),	NAMED(AF_PPPOX),      NAMED(AF_WANPIPE),
	NAMED(AF_LLC),	   NAMED(AF_IB),	NAMED(AF_MPLS),	      NAMED(AF_CAN),
	NAMED(AF_TIPC),	   NAMED(AF_BLUETOOTH), NAMED(AF_IUCV),	      NAMED(AF_RXRPC),
	NAMED(AF_ISDN),	   NAMED(AF_PHONET),	NAMED(AF_IEEE802154), NAMED(AF_CAIF),
	NAMED(AF_ALG),	   NAMED(AF_NFC),	NAMED(AF_VSOCK),      NAMED(AF_KCM),
	NAMED(AF_QIPCRTR), NAMED(AF_SMC),	NAMED(AF_XDP)};

static struct member protocols[] = {
	NAMED(IPPROTO_IP),	NAMED(IPPROTO_HOPOPTS),	 NAMED(IPPROTO_ICMP),
	NAMED(IPPROTO_IGMP),	NAMED(IPPROTO_IPIP),	 NAMED(IPPROTO_TCP),
	NAMED(IPPROTO_EGP),	NAMED(IPPROTO_PUP),	 NAMED(IPPROTO_UDP),
	NAMED(IPPROTO_IDP),	NAMED(IPPROTO_TP),	 NAMED(IPPROTO_DCCP),
	NAMED(IPPROTO_IPV6),	NAMED(IPPROTO_ROUTING),	 NAMED(IPPROTO_FRAGMENT),
	NAMED(IPPROTO_RSVP),	NAMED(IPPROTO_GRE),	 NAMED(IPPROTO_ESP),
	NAMED(IPPROTO_AH),	NAMED(IPPROTO_ICMPV6),	 NAMED(IPPROTO_NONE),
	NAMED(IPPROTO_DSTOPTS), NAMED(IPPROTO_MTP),	 NAMED(IPPROTO_BEETPH),
	NAMED(IPPROTO_ENCAP),	NAMED(IPPROTO_PIM),	 NAMED(IPPROTO_COMP),
	NAMED(IPPROTO_SCTP),	NAMED(IPPROTO_MH),	 NAMED(IPPROTO_UDPLITE),
	NAMED(IPPROTO_MPLS),	NAMED(IPPROTO_ETHERNET), NAMED(IPPROTO_RAW),
	NAMED(IPPROTO_MPTCP)};

static struct member signals[] = {
	NAMED(SIGHUP),	NAMED(SIGINT),	  NAMED(SIGQUIT), NAMED(SIGILL),   NAMED(SIGTRAP),
	NAMED(SIGABRT), NAMED(SIGIOT),	  NAMED(SIGBUS),  NAMED(SIGFPE),   NAMED(SIGKILL),
	NAMED(SIGUSR1), NAMED(SIGSEGV),	  NAMED(SIGUSR2), NAMED(SIGPIPE),  NAMED(SIGALRM),
	NAMED(SIGTERM), NAMED(SIGSTKFLT), NAMED(SIGCHLD), NAMED(SIGCONT),  NAMED(SIGSTOP),
	NAMED(SIGTSTP), NAMED(SIGTTIN),	  NAMED(SIGTTOU), NAMED(SIGURG),   NAMED(SIGXCPU),
	NAMED(SIGXFSZ), NAMED(SIGVTALRM), NAMED(SIGPROF), NAMED(SIGWINCH), NAMED(SIGIO),
	NAMED(SIGPOLL), NAMED(SIGPWR),	  NAMED(SIGSYS)};

static struct member capabilities[] = {NAMED(CAP_CHOWN),
				       NAMED(CAP_DAC_OVERRIDE),
				       NAMED(CAP_DAC_READ_SEARCH),
				       NAMED(CAP_FOWNER),
				       NAMED(CAP_FSETID),
				       NAMED(CAP_KILL),
				       NAMED(CAP_SETGID),
				       NAMED(CAP_SETUID),
				       NAMED(CAP_SETPCAP),
				       NAMED(CAP_LINUX_IMMUTABLE),
				       NAMED(CAP_NET_BIND_SERVICE),
				       NAMED(CAP_NET_BROADCAST),
				       NAMED(CAP_NET_ADMIN),
				       NAMED(CAP_NET_RAW),
				       NAMED(CAP_IPC_LOCK),
				       NAMED(CAP_IPC_OWNER),
				       NAMED(CAP_SYS_MODULE),
				       NAMED(CAP_SYS_RAWIO),
				       NAMED(CAP_SYS_CHROOT),
				       NAMED(CAP_SYS_PTRACE),
				       NAMED(CAP_SYS_PACCT),
				       NAMED(CAP_SYS_ADMIN),
				       NAMED(CAP_SYS_BOOT),
				       NAMED(CAP_SYS_NICE),
				       NAMED(CAP_SYS_RESOURCE),
				       NAMED(CAP_SYS_TIME),
				       NAMED(CAP_SYS_TTY_CONFIG),
				       NAMED(CAP_MKNOD),
				       NAMED(CAP_LEASE),
				       NAMED(CAP_AUDIT_WRITE),
				       NAMED(CAP_AUDIT_CONTROL),
				       NAMED(CAP_SETFCAP),
				       NAMED(CAP_MAC_OVERRIDE),
				       NAMED(CAP_MAC_ADMIN),
				       NAMED(CAP_SYSLOG),
				       NAMED(CAP_WAKE_ALARM),
				       NAMED(CAP_BLOCK_SUSPEND),
				       NAMED(CAP_AUDIT_READ),
				       NAMED(CAP_PERFMON),
				       NAMED(CAP_BPF),
				       NAMED(CAP_CHECKPOINT_RESTORE)};

static struct member open_flags[] = {
	NAMED(O_RDONLY),  NAMED(O_WRONLY),    NAMED(O_RDWR),	 NAMED(O_ACCMODE),
	NAMED(O_CREAT),	  NAMED(O_EXCL),      NAMED(O_NOCTTY),	 NAMED(O_TRUNC),
	NAMED(O_APPEND),  NAMED(O_NONBLOCK),  NAMED(O_NDELAY),	 NAMED(O_SYNC),
	NAMED(O_DSYNC),	  NAMED(O_ASYNC),     NAMED(O_DIRECT),	 NAMED(O_LARGEFILE),
	NAMED(O_TMPFILE), NAMED(O_DIRECTORY), NAMED(O_NOFOLLOW), NAMED(O_NOATIME),
	NAMED(O_CLOEXEC), NAMED(O_PATH)};

static struct member protections[] = {NAMED(PROT_NONE), NAMED(PROT_READ),      NAMED(PROT_WRITE),
				      NAMED(PROT_EXEC), NAMED(PROT_GROWSDOWN), NAMED(PROT_GROWSUP)};

static struct member map_flags[] = {
	NAMED(MAP_SHARED),    NAMED(MAP_PRIVATE),   NAMED(MAP_SHARED_VALIDATE), NAMED(MAP_FIXED),
	NAMED(MAP_ANONYMOUS), NAMED(MAP_ANON),
#ifdef MAP_32BIT
	NAMED(MAP_32BIT),
#endif
	NAMED(MAP_GROWSDOWN), NAMED(MAP_DENYWRITE), NAMED(MAP_EXECUTABLE),	NAMED(MAP_LOCKED),
	NAMED(MAP_NORESERVE), NAMED(MAP_POPULATE),  NAMED(MAP_NONBLOCK),	NAMED(MAP_STACK),
	NAMED(MAP_HUGETLB),   NAMED(MAP_SYNC),	    NAMED(MAP_FIXED_NOREPLACE)};

#define GROUP(prefix, list)                                                                        \
	{                                                                                          \
		.kind = TYPE_ENUM, .name = (prefix), .size = 4, .is_signed = true, .members = {    \
			.items = (list),                                                           \
			.count = COUNT_OF(list)                                                    \
		}                                                                                  \
	}

static const struct type groups[] = {
	GROUP("AF_", families),	     GROUP("IPPROTO_", protocols), GROUP("SIG", signals),
	GROUP("CAP_", capabilities), GROUP("O_", open_flags),	   GROUP("PROT_", protections),
	GROUP("MAP_", map_flags),
};

const struct type *constants_with_prefix(const char *prefix)
{
	for (size_t index = 0; index < COUNT_OF(groups); index++)
		if (same(prefix, groups[index].name))
			return &groups[index];
	return NULL;
}

bool find_linux_constant(const char *name, uint64_t *value)
{
	struct member constant;

	for (size_t index = 0; index < COUNT_OF(groups); index++) {
		if (type_find_member(&groups[index], name, &constant)) {
			*value = constant.value;
			return true;
		}
	}
	return false;
}

uint64_t mode_mask_of(const struct type *flags)
{
	return same(flags->name, "O_") ? O_ACCMODE : same(flags->name, "MAP_") ? MAP_TYPE : 0;
}
