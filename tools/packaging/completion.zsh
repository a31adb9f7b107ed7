#compdef besom
# Completion for besom. Everything offered is read from the command's --help.

# Offers what a form in the help stands for, such as FILE or on|off.
_besom_form() {
  local choice expl result=1
  for choice in ${(s:|:)${1//[][.]}}; do
    case $choice in
      (FILE|PAGE|SNAPSHOT|TRACE|OLD|NEW) _files ;;
      (DIR|DIRECTORY) _files -/ ;;
      (PID) _wanted processes expl process compadd /proc/<->(N:t) ;;
      (KEY=VALUE) _besom_setting ;;
      ([[:lower:][:digit:]]*) _wanted values expl value compadd -- $choice ;;
      (*) _message -e values ${(L)choice} ;;
    esac && result=0
  done
  return result
}

_besom_setting() {
  local expl key=${PREFIX%%=*}
  local -a settings=(${${${(M)help:#  [a-z_]##=*}#  }%% *})
  if compset -P 1 '*='; then
    _besom_form ${${(M)settings:#$key=*}#*=}
  else
    _wanted keys expl key compadd -S '' -- ${^${settings%%=*}}=
  fi
}

# Appends to $specs what _arguments needs to know of each flag.
_besom_read_flags() {
  local line letter name form meaning action
  for line in $help; do
    [[ $line == (#b)'  '(-[a-zA-Z], |)(--[a-z0-9_-]##)(=[^ ]##|)( ##*|) ]] || continue
    letter=${match[1]%, } name=$match[2] form=${match[3]#=} meaning=${match[4]## #}
    meaning="[${meaning//(#m)[][:\\]/\\$MATCH}]"
    action=${form:+":${(L)form}:{_besom_form ${(q)form}}"}
    [[ -n $letter ]] && specs+="*$letter${form:++}$meaning$action"
    # A switch takes its value only after "=".
    [[ $form == 'on|off' ]] && name+='=-' || name+=${form:+=}
    specs+="*$name$meaning$action"
  done
}

# The same for the operands of one line of the usage.
_besom_read_operands() {
  local form usage=${1##(Usage:|) ##besom [a-z-]##}
  for form in ${=${usage// (\[OPTIONS\]|(\[|)-[^ ]##( [A-Z]##(\]|)|))}}; do
    specs+="${${(M)form:#*...*}:+*}:${(L)form}:{_besom_form ${(q)form}}"
  done
}

# Hands the line over to the completion of the program, which is words[$1].
_besom_program() {
  shift $(($1 - 1)) words
  ((CURRENT -= $1 - 1))
  _normal
}

# The arguments after words[1], by the lines in $help.
_besom_arguments() {
  local -a specs=('--help[say what the options are]')
  local -a usages=(${(M)help:#(Usage:|) ##besom*})
  local reads_files=${usages:#*PROGRAM*} dashes=$words[(i)--] index
  _besom_read_flags
  if [[ -n $reads_files ]]; then
    [[ $usages == *PROGRAM* ]] && ((dashes < CURRENT)) && { _besom_program $((dashes + 1)); return }
    _besom_read_operands $reads_files
  else
    for ((index = 2; index <= CURRENT; index++)); do
      if [[ $words[index-1] == -- || $words[index] != -* ]]; then
        _besom_program $index
        return
      fi
      [[ -n ${(M)specs:#\*${words[index]}[=+]\[*} ]] && ((++index))
    done
  fi
  _arguments -S : $specs
}

_besom() {
  local command=${(Q)words[1]/#\~\//$HOME/} MATCH MBEGIN MEND
  local -a help match mbegin mend
  if ((CURRENT > 2)); then
    help=(${(f)"$($command ${(Q)words[2]} --help 2>/dev/null)"}) || return
    shift words
    ((CURRENT--))
    _besom_arguments
  elif [[ $PREFIX == -* ]]; then
    _arguments : '--help[list the commands]' '--version[print the version]'
  else
    help=(${(f)"$($command --help 2>/dev/null)"})
    local -a subcommands=(${${${(M)help:#  [a-z]*}#  }/ ##/:})
    _describe command subcommands
  fi
}

_besom "$@"
