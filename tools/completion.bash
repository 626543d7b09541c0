# Completion for bash. The options come from the command's own --help.
_tenon() {
    local word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]} command=() choices= files=()
    # The `=` of `--target=arm` is a word by itself.
    [[ $word != = ]] || word=
    [[ $option != = ]] || option=${COMP_WORDS[COMP_CWORD - 2]}
    case ${COMP_WORDS[1]} in as | ld | nasm | fasm | run | encode | prefix) command=("${COMP_WORDS[1]}") ;; esac
    case $option in
    --target) choices="x86_64 i386 aarch64 arm riscv32 riscv64 xtensa" ;;
    --dialect) choices="gnu nasm fasm" ;;
    --format) choices="elf bin ihex srec uf2" ;;
    --family) choices=$("$1" --family '' 2>&1 | sed -n 's/.* one of //p' | tr -d ,) ;;
    --syntax) choices="att intel" ;;
    *)
        if [[ $word == -* ]]; then
            choices=$("$1" "${command[@]}" --help | sed '/^Refused:/,$d' | grep -oE '(^| )--?[A-Za-z][A-Za-z0-9-]*')
        elif ((COMP_CWORD == 1)); then
            choices="run encode as ld nasm fasm prefix basic" files=(-f)
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen "${files[@]}" -W "$choices" -- "$word")
}
complete -o default -o filenames -F _tenon tenon
