#include "values.h"

static struct known of_kind(enum value_kind kind, uint64_t number)
{
	return (struct known){ .kind = kind, .number = number };
}

bool value_is_in_stack(struct known value)
{
	return value.kind == VALUE_STACK || value.kind == VALUE_NEAR_STACK;
}

struct values values_start(const struct instruction_set *set, struct known stack_pointer)
{
	struct values values = { 0 };

	values.of[set->stack_pointer] = stack_pointer;
	values.of[set->link_register] = of_kind(VALUE_SAVED, 0);
	values.of[NO_REGISTER] = of_kind(VALUE_CONSTANT, 0);
	return values;
}

static struct known add(struct known a, struct known b)
{
	if (a.kind == VALUE_CONSTANT && b.kind != VALUE_CONSTANT)
		return add(b, a);
	if (b.kind != VALUE_CONSTANT)
		return of_kind(value_is_in_stack(a) ? VALUE_NEAR_STACK : VALUE_UNKNOWN, 0);
	if (a.kind == VALUE_CONSTANT || a.kind == VALUE_STACK || a.kind == VALUE_INDEXED)
		a.number += b.number;
	else if (a.kind == VALUE_ENTRY)
		a.base += b.number;
	else if (a.kind == VALUE_SLOT && b.number)
		return of_kind(VALUE_UNKNOWN, 0);
	return a;
}

static struct known index_of(const struct values *values, const struct linear_sum *sum)
{
	struct known index = values->of[sum->index];
	unsigned bits = sum->index_size ? 8U * sum->index_size : 64;

	if (bits == 64 && !sum->shift && !sum->index_is_subtracted)
		return index;
	if (index.kind == VALUE_CONSTANT) {
		uint64_t number = sum->index_is_signed ? sign_extend(index.number, bits)
						       : low_bits(index.number, bits);

		number <<= sum->shift;
		return of_kind(VALUE_CONSTANT, sum->index_is_subtracted ? -number : number);
	}
	if (index.kind != VALUE_ENTRY || index.base || index.shift || sum->index_is_subtracted)
		return of_kind(VALUE_UNKNOWN, 0);
	if (sum->index_size == index.size)
		index.is_signed = sum->index_is_signed;
	index.shift = sum->shift;
	return index;
}

struct known values_sum(const struct values *values, const struct linear_sum *sum)
{
	struct known base = values->of[sum->base], index = index_of(values, sum);
	struct known total = add(base, index);

	if (total.kind == VALUE_UNKNOWN && base.kind == VALUE_CONSTANT)
		total = of_kind(VALUE_INDEXED, base.number);
	else if (total.kind == VALUE_UNKNOWN && sum->index != NO_REGISTER &&
		 index.kind == VALUE_CONSTANT)
		total = of_kind(VALUE_INDEXED, index.number);
	return add(total, of_kind(VALUE_CONSTANT, sum->offset));
}

static struct known load(const struct values *values, const struct instruction *instruction)
{
	const struct linear_sum *sum = &instruction->sum;
	struct known address = values_sum(values, sum), table = values->of[sum->base];

	if (value_is_in_stack(address))
		return of_kind(VALUE_SAVED, 0);
	if (sum->index == NO_REGISTER && address.kind == VALUE_CONSTANT)
		return of_kind(VALUE_SLOT, address.number);
	if (sum->index != NO_REGISTER && table.kind != VALUE_CONSTANT && !sum->shift)
		table = values->of[sum->index];
	if (table.kind != (sum->index == NO_REGISTER ? VALUE_INDEXED : VALUE_CONSTANT))
		return of_kind(VALUE_UNKNOWN, 0);
	return (struct known){ .kind = VALUE_ENTRY,
			       .number = table.number + sum->offset,
			       .size = instruction->load_size,
			       .is_signed = instruction->load_is_signed };
}

static struct known result_of(const struct values *values, const struct instruction *instruction)
{
	switch (instruction->operation) {
	case OPERATION_SET:
	case OPERATION_STORE: return values_sum(values, &instruction->sum);
	case OPERATION_LOAD: return load(values, instruction);
	case OPERATION_ADD_LOADED:
		return add(values->of[instruction->destination], load(values, instruction));
	default: return of_kind(VALUE_UNKNOWN, 0);
	}
}

struct known values_apply(struct values *values, const struct instruction_set *set,
			  const struct instruction *instruction)
{
	struct known result = result_of(values, instruction);
	struct known *stack = &values->of[set->stack_pointer];
	uint32_t clobbers = instruction->clobbers;

	if (instruction->control == CONTROL_CALL)
		clobbers |= set->call_clobbers;
	for (; clobbers; clobbers &= clobbers - 1) {
		struct known *value = &values->of[__builtin_ctz(clobbers)];
		bool stays_in_stack = value == stack && value_is_in_stack(*value);

		*value = of_kind(stays_in_stack ? VALUE_NEAR_STACK : VALUE_UNKNOWN, 0);
	}
	if (instruction->destination != NO_REGISTER)
		values->of[instruction->destination] = result;
	/* A function that aligns its frame keeps the old stack pointer in it. */
	if (stack->kind == VALUE_SAVED)
		*stack = of_kind(VALUE_NEAR_STACK, 0);
	*stack = add(*stack, of_kind(VALUE_CONSTANT, (uint64_t)(int64_t)instruction->stack_change));
	return result;
}

static bool are_equal(const struct known *a, const struct known *b)
{
	return a->kind == b->kind && a->number == b->number && a->base == b->base &&
	       a->size == b->size && a->shift == b->shift && a->is_signed == b->is_signed;
}

bool values_merge(struct values *values, const struct values *other)
{
	bool has_changed = false;

	for (size_t i = 0; i < REGISTER_COUNT; i++) {
		struct known *value = &values->of[i];

		if (are_equal(value, &other->of[i]))
			continue;
		bool stays_in_stack = value_is_in_stack(*value) && value_is_in_stack(other->of[i]);
		struct known merged = of_kind(stays_in_stack ? VALUE_NEAR_STACK : VALUE_UNKNOWN, 0);

		has_changed |= merged.kind != value->kind;
		*value = merged;
	}
	return has_changed;
}
