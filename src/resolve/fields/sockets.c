#include "resolve/fields/sockets.h"

#include <arpa/inet.h>
#include <stddef.h>
#include <sys/un.h>

#include "base/limits.h"
#include "base/text.h"
#include "resolve/fields/declared.h"
#include "resolve/fields/kernel_objects.h"

#define PATH_OFFSET offsetof(struct sockaddr_un, sun_path)
#define PATH_SIZE (sizeof(struct sockaddr_un) - PATH_OFFSET)

struct address_parts {
	enum address_space space;
	const struct expr *family, *port;
	const struct expr *ip4, *ip6; /* where those addresses are */
	const struct expr *unix_name,
		*unix_length; /* where a struct sockaddr_un is, and its length */
};

static const struct expr *by_family(struct arena *arena, const struct address_parts *parts,
				    int family, const struct expr *value,
				    const struct expr *otherwise)
{
	return expr_choice(arena, expr_alu_constant(arena, ALU_EQUAL, parts->family, family), value,
			   otherwise ?: expr_constant(arena, 0));
}

static void add_number(struct arena *arena, struct field *field, const struct expr *expr)
{
	add_fetch(arena, field, (struct fetch){.kind = FETCH_NUMBER, .expr = expr});
}

static void add_parts(struct arena *arena, const struct address_parts *parts, struct field *field)
{
	const struct expr *path = expr_offset(arena, parts->unix_name, PATH_OFFSET),
			  *none = expr_constant(arena, 0);
	const struct expr *is_named =
		expr_alu_constant(arena, ALU_GREATER_SIGNED, parts->unix_length, PATH_OFFSET);
	const struct expr *first = expr_load(arena, path, 1, parts->space),
			  *is_abstract = expr_alu_constant(arena, ALU_EQUAL, first, 0);

	field->display = (struct display_type){
		.kind = DISPLAY_SOCKADDR, .style = STYLE_SOCKADDR, .bits = 64};
	add_number(arena, field, parts->family);
	add_number(arena, field,
		   by_family(arena, parts, AF_UNIX, expr_choice(arena, is_named, first, none),
			     parts->port));
	add_number(arena, field,
		   by_family(arena, parts, AF_INET, expr_load(arena, parts->ip4, 4, parts->space),
			     by_family(arena, parts, AF_INET6,
				       expr_load(arena, parts->ip6, 8, parts->space), NULL)));
	add_number(arena, field,
		   by_family(arena, parts, AF_INET6,
			     expr_load(arena, expr_offset(arena, parts->ip6, 8), 8, parts->space),
			     NULL));
	add_fetch(arena, field,
		  (struct fetch){
			  .kind = FETCH_TEXT,
			  .space = parts->space,
			  .length_max = PATH_SIZE,
			  .expr = by_family(arena, parts, AF_UNIX,
					    expr_choice(arena, is_named,
							expr_alu(arena, ALU_ADD, path, is_abstract),
							expr_absent(arena)),
					    expr_absent(arena)),
			  .length = by_family(
				  arena, parts, AF_UNIX,
				  expr_choice(arena, is_named,
					      expr_alu(arena, ALU_SUBTRACT,
						       expr_offset(arena, parts->unix_length,
								   -PATH_OFFSET),
						       is_abstract),
					      none),
				  NULL)});
}

void capture_sockaddr(struct arena *arena, const struct value *memory, const struct expr *length,
		      struct field *field)
{
	const struct expr *start = memory->expr;

	add_parts(
		arena,
		&(struct address_parts){
			.space = memory->space,
			.family = expr_load(arena, start, sizeof(sa_family_t), memory->space),
			.port = expr_load(
				arena,
				expr_offset(arena, start, offsetof(struct sockaddr_in, sin_port)),
				2, memory->space),
			.ip4 = expr_offset(arena, start, offsetof(struct sockaddr_in, sin_addr)),
			.ip6 = expr_offset(arena, start, offsetof(struct sockaddr_in6, sin6_addr)),
			.unix_name = start,
			.unix_length = length ?: expr_constant(arena, sizeof(struct sockaddr_un))},
		field);
}

/* struct sock, tcp_sock, request_sock and the others all start with a struct sock_common. */
static bool is_sock(const struct type *type)
{
	for (int depth = 0; type_is(type, TYPE_STRUCT) && depth < NESTING_MAX; depth++) {
		if (same(type_plain(type)->name, "sock_common"))
			return true;
		type = type_members(type_plain(type))->count
			       ? type_members(type_plain(type))->items[0].type
			       : NULL;
	}
	return false;
}

static void find_unix_name(struct evaluation *evaluation, const struct expr *sock, bool is_own,
			   struct address_parts *parts)
{
	struct arena *arena = evaluation->arena;
	const struct expr *owner =
		is_own ? sock : member_value(evaluation, sock, "unix_sock", "peer");
	const struct expr *address = member_value(evaluation, owner, "unix_sock", "addr");

	parts->unix_name = member_address(evaluation, address, "unix_address", "name");
	parts->unix_length = expr_choice(arena, expr_alu(arena, ALU_BOTH, owner, address),
					 member_value(evaluation, address, "unix_address", "len"),
					 expr_constant(arena, 0));
}

bool capture_socket(struct evaluation *evaluation, const struct result *result, bool is_own,
		    struct field *field)
{
	struct address_parts parts = {.space = SPACE_KERNEL};
	const struct expr *sock = NULL;
	const struct type *type = kernel_object(evaluation, result, &sock);

	if (type && same(type->name, "socket"))
		sock = member_value(evaluation, sock, "socket", "sk");
	else if (!is_sock(type))
		return false;
	parts.family = member_value(evaluation, sock, "sock_common", "skc_family");
	parts.port = is_own ? expr_alu_constant(
				      evaluation->arena, ALU_SWAP_BYTES,
				      member_value(evaluation, sock, "sock_common", "skc_num"), 16)
			    : member_value(evaluation, sock, "sock_common", "skc_dport");
	parts.ip4 = member_address(evaluation, sock, "sock_common",
				   is_own ? "skc_rcv_saddr" : "skc_daddr");
	parts.ip6 = member_address(evaluation, sock, "sock_common",
				   is_own ? "skc_v6_rcv_saddr" : "skc_v6_daddr");
	find_unix_name(evaluation, sock, is_own, &parts);
	add_parts(evaluation->arena, &parts, field);
	return true;
}

/* 10.0.0.1:80 or [::1]:80, of which the port can be *. */
static bool parse_address(struct arena *arena, const char *text, uint64_t *wanted, bool *has_port)
{
	const char *colon = strrchr(text, ':');
	bool is_ip6 = *text == '[';
	unsigned long port;
	char *end;

	if (!colon || (is_ip6 && colon[-1] != ']'))
		return false;
	port = strtoul(colon + 1, &end, 10);
	*has_port = !same(colon, ":*");
	wanted[SOCKADDR_FAMILY] = is_ip6 ? AF_INET6 : AF_INET;
	wanted[SOCKADDR_PORT] = htons(port);
	return (!*has_port || (end > colon + 1 && !*end && port <= UINT16_MAX)) &&
	       inet_pton(is_ip6 ? AF_INET6 : AF_INET,
			 arena_strndup(arena, text + is_ip6, colon - text - (is_ip6 ? 2 : 0)),
			 &wanted[SOCKADDR_FIRST_WORD]) == 1;
}

static const struct expr *part_is(struct arena *arena, const struct field *field, size_t part,
				  uint64_t value)
{
	return expr_alu_constant(arena, ALU_EQUAL,
				 fetched_number(arena, &field->fetches.items[part]), value);
}

struct bprobe_error *test_sockaddr(struct arena *arena, const struct node *node,
				   const struct field *field, const char *text,
				   const struct expr **test)
{
	uint64_t wanted[SOCKADDR_PART_COUNT] = {0};
	bool has_port;

	if (!parse_address(arena, text, wanted, &has_port) ||
	    (!has_port && node->operation != OPERATION_MATCH))
		return error_hint(
			error_at(node->right->span,
				 "a socket's address is compared with an IP address and a port"),
			"write == \"10.0.0.1:80\", == \"[::1]:80\" or ~ \"10.0.0.1:*\"");
	*test = part_is(arena, field, SOCKADDR_FAMILY, wanted[SOCKADDR_FAMILY]);
	for (size_t part = has_port ? SOCKADDR_PORT : SOCKADDR_FIRST_WORD; part != SOCKADDR_PATH;
	     part++)
		*test = expr_alu(arena, ALU_BOTH, *test, part_is(arena, field, part, wanted[part]));
	return NULL;
}
