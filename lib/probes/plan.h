/* Every site to be probed, and what its hits mean. Making a plan neither prints nor probes. */
#pragma once

#include "fetch/fetch.h"

struct trace;
struct site_hit;
struct origin;

/*
 * What a hit of a site means. One instruction can have several roles, and they take effect in this
 * order. frames.c says how they pair a call with its return.
 */
enum role {
	ROLE_RESUMES = 1 << 0,	   /* a caller goes on here, when its call has returned */
	ROLE_BYPASSES = 1 << 1,	   /* a caller may jump to that place, without any call */
	ROLE_CALLS = 1 << 2,	   /* a caller makes the call */
	ROLE_STAYS = 1 << 3,	   /* the conditional jump before this was not taken */
	ROLE_ARRIVES = 1 << 4,	   /* a function starts here */
	ROLE_BEGINS = 1 << 5,	   /* a call begins, and waits for its end */
	ROLE_SHOWS = 1 << 6,	   /* the hit makes a row by itself */
	ROLE_LOOPS = 1 << 7,	   /* this jumps back to its function's start */
	ROLE_TAIL_CALLS = 1 << 8,  /* this jumps to the start of another probed function */
	ROLE_HANDS_OVER = 1 << 9,  /* the kernel's return probe takes over from here */
	ROLE_MAY_ESCAPE = 1 << 10, /* calls may leave here, for code that is not probed */
	ROLE_ESCAPES = 1 << 11,	   /* calls do leave here */
	ROLE_ENDS = 1 << 12,	   /* the calls end */
	ROLE_TAKES_BACK = 1 << 13, /* the calls that were handed over end */
};

/* These sites are in a caller. Without them a plan is still right, but sees fewer returns. */
#define ROLES_IN_CALLER (ROLE_RESUMES | ROLE_BYPASSES | ROLE_CALLS)

/* A site with one of these roles must record its caller. */
#define ROLES_WITH_CALLER (ROLE_ARRIVES | ROLE_TAIL_CALLS | ROLE_HANDS_OVER)

/* With --until, what would be a site's row begins or ends a span instead. */
enum span_role { NO_SPAN, SPAN_BEGINS, SPAN_ENDS };

/* The slots that tell which call a hit belongs to. Without them, it is the thread's newest. */
struct frame_slots {
	bool has_stack_pointer, has_goroutine, has_caller;
	uint8_t stack_pointer, goroutine, stack_top, caller;
	uint32_t pops; /* the probed return has yet to add this to the stack pointer */
};

/* An event that the kernel has already, and that serves for a site. */
struct existing_event {
	char *name;		   /* "GROUP/EVENT" */
	char **fields;		   /* its field for each slot of the site's layout, or NULL */
	bool is_only_way;	   /* the site could not be defined afresh */
	bool is_kprobe, is_uprobe; /* any other counts as a tracepoint */
};

/* Each kind of site puts this at the start of a struct of its own, which says where it is. */
struct site {
	const char *name; /* as rows show it */
	struct record_layout *layout;
	unsigned roles;
	enum span_role span;
	uint32_t pairing;     /* a beginning is ended only by a site with the same number */
	uint64_t address;     /* by which jumps name it */
	uint64_t jump_target; /* the site that its loop, tail call or call leads to, or back to */
	struct frame_slots frame;
	bool is_return;	     /* it is the kernel's return probe */
	bool is_optional;    /* it may be skipped, as when a glob chose it */
	bool is_auxiliary;   /* it only serves another site, so its loss needs no notice */
	bool never_yields;   /* its calls do not wait while other coroutines run */
	uint32_t most_calls; /* how many a return probe in the kernel can follow at once */
	struct existing_event *existing;
	const char *beneath; /* "SYSTEM/EVENT", if the site is an eprobe on that tracepoint */
};

enum location_form {
	LOCATION_SHOWN, /* for a person to read */
	LOCATION_FULL,
	LOCATION_PLAIN, /* without what an older kernel may refuse */
};

/* What is seen of coroutines that take turns on one stack, though each has other causes too. */
enum sharing_sign {
	SIGN_DISPLACED_CALL,	/* a call began in the frame of one that had not ended */
	SIGN_UNEXPECTED_RETURN, /* of a call that was not seen to begin */
	SHARING_SIGNS
};

/* What a kind of site does: those in files, or those in the kernel. */
struct site_kind {
	const char *list;	/* the file of tracefs that takes their definitions */
	const char *missing;	/* the message for a kernel that has no such file */
	bool in_kernel;		/* for its layouts */
	bool has_shared_stacks; /* a call can end in another thread of its process */

	/* Writes where the site is, in the kernel's syntax. */
	void (*write_location)(struct buffer *out, const struct site *site,
			       enum location_form form);

	/* Returns the place as the kernel must be told it at this site. This may be NULL. */
	struct place (*localize)(const struct site *site, struct place place);

	/* Tells the user what is lost, because the kernel took only the plain location. */
	void (*warn_of_plain)(const struct site *site);

	/*
	 * These say why the kernel would not take this very site, so that it can be skipped; else
	 * they fail. The first is for a kind that the kernel examines as it is defined, and may be
	 * NULL.
	 */
	const char *(*explain_undefined)(const struct site *site, int cause, struct error *error);
	const char *(*explain_unarmed)(const struct site *site, int cause, struct error *error);

	/* Completes a hit, and passes it on to trace_hit() or drops it. */
	void (*take_hit)(struct trace *trace, struct site_hit *hit, const struct event *event);
	struct cell (*name_stack)(struct trace *trace, const struct site_hit *hit,
				  const struct origin *origin);

	/* Adds the function that holds the address, and how far in that is. False if unknown. */
	bool (*name_address)(struct trace *trace, const struct site_hit *hit,
			     const struct origin *origin, uint64_t address, struct buffer *out);

	/* Whether the call that began with this hit is known to be gone now. This may be NULL. */
	bool (*has_left)(struct trace *trace, const struct site_hit *hit,
			 const struct origin *origin);

	/* Whether such coroutines are the likely cause, in the hit's process. This may be NULL. */
	bool (*shares_stack)(struct trace *trace, enum sharing_sign sign);

	/* No probe has fired in a traced task. This says why that may be. */
	void (*explain_silence)(const struct trace *trace);
};

struct plan {
	const struct site_kind *kind;
	struct site **sites;
	size_t count;
	uint32_t pairings;
	enum span_role span; /* of the sites that are added from now on */
	struct record_layout **layouts;
	size_t layout_count;
	struct strings names;	 /* that were made up for sites */
	struct strings warnings; /* for the user to see before the plan is used */
};

/* The plan keeps the layout, which any number of its sites may share. */
struct record_layout *plan_new_layout(struct plan *plan, const struct machine *machine,
				      uint64_t string_size);

/* Takes over one that was made apart, as it might have come to nothing. */
struct record_layout *plan_keep_layout(struct plan *plan, struct record_layout *layout);

/* Takes over the site. Fails at the limit. */
bool plan_add(struct plan *plan, struct site *site, struct error *error);

/* Adds a warning, unless the plan has that very one. */
void plan_warn(struct plan *plan, const char *format, ...) PRINTF(2);
void plan_print_warnings(const struct plan *plan);

/* For the line "Tracing": the names of the sites with that role, each once. */
char *plan_span_names(const struct plan *plan, enum span_role role, size_t *count);

/* These make the site record which call it is in, and where that call will return to. */
void site_record_frame(struct site *site, bool by_goroutine);
void site_record_caller(struct site *site);

/* lines.c: from sites to the kernel's definitions. */

/* Sites that share an event. The kernel disarms an event in the same time, however many it has. */
struct batch {
	const struct site **sites;
	size_t count;
};

#define SITE_FIELD "__site"
#define PRIMER_SUFFIX "_primer"

/* The list ends with an empty batch. */
struct batch *plan_batches(const struct plan *plan);
void batches_free(struct batch *batches);

/* A valid event name that recalls `name`. */
char *event_name(const char *name, const char *suffix);

/* The batch's "GROUP/EVENT", which leaves room for PRIMER_SUFFIX. */
char *batch_event(const struct batch *batch, const char *group, size_t number);

struct line_style {
	const struct site_kind *kind;
	enum dialect dialect;
	enum location_form form;
	bool is_primer; /* see fetch.h */
};

/* The definition of the batch's `index`th site. `event` is "GROUP/EVENT". */
char *batch_line(const struct batch *batch, size_t index, const char *event,
		 struct line_style style);

/* Every definition, as --dry-run shows them. */
void plan_write_lines(const struct plan *plan, struct buffer *out);
