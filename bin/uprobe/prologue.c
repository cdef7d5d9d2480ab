#include "uprobe.h"

/* Steps over `pattern`, and then over `operand` bytes that may be anything. */
static bool skip_code(struct cursor *code, const char *pattern, size_t operand)
{
	size_t length = strlen(pattern);

	return code->left >= length + operand && memcmp(code->at, pattern, length) == 0 &&
	       !take_bytes(code, length + operand).failed;
}

static bool skip_x86_check(struct cursor *code)
{
	/* For large frames the lowest address goes into r12 first: lea, or mov, sub and jb. */
	if (!skip_code(code, "\x4c\x8d\x64\x24", 1) && !skip_code(code, "\x4c\x8d\xa4\x24", 4) &&
	    skip_code(code, "\x49\x89\xe4\x49\x81\xec", 4) && !skip_code(code, "\x72", 1))
		skip_code(code, "\x0f\x82", 4);
	/* cmp 16(%r14) with %rsp or %r12, then jbe. */
	return (skip_code(code, "\x49\x3b\x66\x10", 0) || skip_code(code, "\x4d\x3b\x66\x10", 0)) &&
	       (skip_code(code, "\x76", 1) || skip_code(code, "\x0f\x86", 4));
}

/* ldr x16, [x28, #16], and a few instructions later b.ls. */
static bool skip_arm64_check(struct cursor *code)
{
	if (take(code, 4) != 0xf9400b90)
		return false;
	while (code->left)
		if ((take(code, 4) & 0xff00001f) == 0x54000009)
			return true;
	return false;
}

uint64_t go_skip_stack_check(const struct elf *elf, uint64_t file_offset)
{
	uint8_t bytes[32];
	struct cursor code = { bytes, sizeof(bytes), false };
	bool found = read_at(elf->fd, bytes, sizeof(bytes), file_offset) &&
		     (elf->header.e_machine == EM_AARCH64 ? skip_arm64_check(&code)
							  : skip_x86_check(&code));

	return file_offset + (found ? sizeof(bytes) - code.left : 0);
}
