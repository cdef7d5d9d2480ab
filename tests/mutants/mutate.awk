# Rewrites a C file so that each of its rules can be broken at run time: see mutant.h.
# A rule is a condition, or a part of one, or a statement that assigns or calls. Each gets a number,
# counted from `first`, and a line in the file `list`.

function read_tokens(    at, rest, line) {
	for (at = line = 1; at <= length(text); at += RLENGTH) {
		rest = substr(text, at, 2000)
		if (rest ~ /^\/\*/)
			RLENGTH = index(rest, "*/") + 1
		else if (!match(rest, /^([ \t\n]+|#[^\n]*)/)) {
			match(rest, /^("([^"\\]|\\.)*"|[A-Za-z0-9_]+|&&|\|\||->|\+\+|--|(<<|>>|[-+*|&=!<>])=|.)/)
			token[++count] = substr(rest, 1, RLENGTH)
			start[count] = at
			line_of[count] = line
			pair_brackets()
		}
		rest = substr(rest, 1, RLENGTH)
		line += gsub(/\n/, "", rest)
	}
}

function pair_brackets() {
	if (token[count] ~ /^[[({]$/)
		open[++depth] = count
	else if (token[count] ~ /^[])}]$/)
		partner[partner[count] = open[depth--]] = count
}

# The last token of the operand that lies before (-1) or after (1) an operator.
function far_end(i, way) {
	for (i += way; token[i] !~ /^(&&|\|\||[,;?:]|(<<|>>|[-+*|&])?=|return)$/; i += way) {
		if (i in partner && (partner[i] - i) * way < 0)
			break
		i = i in partner ? partner[i] : i
	}
	return i - way
}

function add_rule(from, to, macro,    source) {
	if ((from, to, macro) in added)
		return
	added[from, to, macro]
	source = substr(text, start[from], start[to] + length(token[to]) - start[from])
	gsub(/[ \t\n]+/, " ", source)
	printf "%d %s:%d: %s %s\n", first, FILENAME, line_of[from], tolower(macro), source >>list
	opening[from] = (to > widest[from] ? macro "(" first ", " opening[from] : opening[from] macro "(" first ", ")
	widest[from] = to > widest[from] ? to : widest[from]
	closing[to] = closing[to] ")"
	first++
}

# A condition with several parts has a rule for each. One that stands alone can fail in two ways.
function add_condition(from, to) {
	if (far_end(from - 1, 1) == to && token[from - 1] !~ /^(&&|\|\|)$/) {
		add_rule(from, to, "ALWAYS")
		add_rule(from, to, "NEVER")
	}
}

# Returns where it ends. What only gives memory back is no rule.
function add_statement(from,    to) {
	if (token[from] ~ /^(case|default|if|else|for|while|switch|FOR_EACH.*)$/)
		return token[from + 1] == "(" ? partner[from + 1] : from
	for (to = from; token[to] != ";"; to++)
		to = to in partner ? partner[to] : to
	if (token[from] !~ /^(break|continue|return|const|static|struct|enum|bool|unsigned|.*_t|AUTO_.*|.*free.*)$/)
		add_rule(from, to - 1, "WITHOUT")
	return to
}

{ text = text $0 "\n" }

END {
	read_tokens()
	for (i = 1; i <= count; i++) {
		if (i > body_end && token[i - 1] token[i] == "){")
			body_end = partner[i]
		if (i < body_end && i > statement_end && line_of[i] > line_of[i - 1] &&
		    token[i - 1] ~ /^([;{})]|else)$/ && token[i] ~ /^[A-Za-z*]/)
			statement_end = add_statement(i)
		if (token[i] == "if")
			add_condition(i + 2, partner[i + 1] - 1)
		if (token[i] == "?")
			add_condition(far_end(i, -1), i - 1)
		if (token[i] ~ /^(&&|\|\|)$/) {
			add_rule(far_end(i, -1), i - 1, token[i] == "&&" ? "ALWAYS" : "NEVER")
			add_rule(i + 1, far_end(i, 1), token[i] == "&&" ? "ALWAYS" : "NEVER")
		}
	}
	for (i = done = 1; i <= count; i++) {
		printf "%s%s%s%s", substr(text, done, start[i] - done), opening[i], token[i], closing[i]
		done = start[i] + length(token[i])
	}
	print ""
}
