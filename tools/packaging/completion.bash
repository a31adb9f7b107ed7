# Completion for besom, with bash-completion. Everything offered is read from the command's --help.
# shellcheck shell=bash disable=SC2034 # bash-completion's functions read their caller's variables

_besom_offer() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "$*" -- "$cur")
    [[ ${COMPREPLY-} != *= ]] || compopt -o nospace
}

# The names that start the help's indented lines and match the pattern $1, each up to its "=".
_besom_listed() {
    sed -nE "s/^  (-[a-zA-Z], )?($1)([ =].*|\$)/\2\3/; T; s/ .*//; s/=.*/=/; p" <<<"$help"
}

# What the help shows after the flag or key $1, such as FILE or on|off. Nothing if it takes no value.
_besom_form_of() {
    local line pattern='^  ((-[a-zA-Z]), )?([a-z0-9_-]+)=([^ ]+)'
    while IFS= read -r line; do
        [[ $line =~ $pattern ]] || continue
        if [[ $1 == "${BASH_REMATCH[2]}" || ${1//_/-} == "${BASH_REMATCH[3]//_/-}" ]]; then
            echo "${BASH_REMATCH[4]}"
        fi
    done <<<"$help"
}

# A switch takes its value only after "=".
_besom_takes_next_word() {
    local form
    [[ $1 == -?* ]] && form=$(_besom_form_of "$1") && [[ $form && $form != 'on|off' ]]
}

_besom_complete_form() {
    local choice choices
    IFS='|' read -ra choices <<<"${1//[].[]/}"
    for choice in "${choices[@]}"; do
        case $choice in
        FILE | PAGE | SNAPSHOT | TRACE | OLD | NEW) _filedir ;;
        DIR | DIRECTORY) _filedir -d ;;
        PID) _besom_offer "$(cd /proc && echo [0-9]*)" ;;
        KEY=VALUE) _besom_offer "$(_besom_listed '[a-z][a-z_]*=[^ ]+')" ;;
        [[:lower:][:digit:]]*) _besom_offer "$choice" ;;
        esac
    done
}

# The operands in the usage that runs no program, without the flags among them.
_besom_operand_forms() {
    sed -nE '/^$/q; /PROGRAM/d; s/^(Usage:)? +besom [a-z-]+//; s/ \[OPTIONS\]//
        s/ \[?-[^] ]+( [A-Z]+)?\]?//g; p' <<<"$help"
}

# Hands the line over to the completion of the program, which is words[$1].
_besom_complete_program() {
    # COMP_WORDS is also split at each "=" and ":".
    local before offset=0
    printf -v before %s "${words[@]:0:$1}"
    while [[ $before ]] && ((offset < COMP_CWORD)); do
        before=${before#"${COMP_WORDS[offset++]}"}
    done
    _command_offset "$offset"
}

# The arguments from words[$1] on, by the text in $help.
_besom_complete_arguments() {
    local index forms operands=0 runs_program=
    read -ra forms < <(_besom_operand_forms)
    [[ ${help%%$'\n\n'*} != *PROGRAM* ]] || runs_program=yes
    for ((index = $1; index <= cword; index++)); do
        if [[ $runs_program && ${words[index - 1]} == -- ]] ||
            [[ $runs_program && ! ${forms-} && ${words[index]} != -* ]]; then
            _besom_complete_program "$index"
            return
        elif ((index < cword)) && _besom_takes_next_word "${words[index]}"; then
            ((++index < cword)) && continue
            _besom_complete_form "$(_besom_form_of "$prev")"
            return
        elif ((index < cword)) && [[ ${words[index]} != -* ]]; then
            ((++operands))
        fi
    done

    local form=${forms[operands]-}
    [[ $form || ${forms[*]-} != *...* ]] || form=${forms[-1]}
    if [[ $cur == -*=* || ($cur == *=* && $form == *KEY=VALUE*) ]]; then
        form=$(_besom_form_of "${cur%%=*}")
        cur=${cur#*=}
        _besom_complete_form "$form"
    elif [[ $cur == -* || ! $form ]]; then
        _besom_offer --help "$(_besom_listed '--[a-z0-9_-]+')"
    else
        _besom_complete_form "$form"
    fi
}

_besom() {
    local cur prev words cword help
    _init_completion -n =: || return
    local command=${1/#\~\//$HOME/}
    if ((cword > 1)); then
        help=$("$command" "${words[1]}" --help 2>/dev/null) && _besom_complete_arguments 2
    elif [[ $cur == -* ]]; then
        _besom_offer --help --version
    else
        help=$("$command" --help 2>/dev/null) && _besom_offer "$(_besom_listed '[a-z][a-z-]*')"
    fi
}

complete -F _besom besom
