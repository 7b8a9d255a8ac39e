# shellcheck shell=bash
# Completion for ctxprof-ingest and ctxprof-query, read from their --help.

_ctxprof() {
	local program=$1 current=$2 previous=$3 verbs verb='' word words=''

	verbs=$("$program" --help |
		sed -n '/^Verbs:/,/^$/s/^  \([a-z]*\) .*/\1/p')
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		if grep -qxF -- "$word" <<<"$verbs"; then
			verb=$word
			break
		fi
	done

	if [[ $previous == --format ]]; then
		words=$("$program" export --help |
			sed -n '/^Formats:/,/^$/s/^  \(.*\)  .*/\1/p' | tr -d ,)
	elif [[ $current == -* ]]; then
		# With no verb, ctxprof-query shows a function.
		[[ $program == *query ]] && verb=${verb:-function}
		words=$("$program" ${verb:+"$verb"} --help |
			sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p')
	elif [[ -z $verb && $previous != --db ]]; then
		words=$verbs
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _ctxprof ctxprof-ingest ctxprof-query
