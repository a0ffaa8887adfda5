# Compiles one .asc file for the CPU model: compile.sh SOURCE COMPILER OPTION...
# The one thing that g++ cannot parse, kernel<<<...>>>, is respelled on the way in.
set -eu
source=$1 model=$(dirname "$0")/..
shift
for option; do
    shift
    case $option in
        --npu-arch=dav-*) set -- "$@" "-D__NPU_ARCH__=${option#*dav-}" ;;
        *) set -- "$@" "$option" ;;
    esac
done
{
    printf '#line 1 "%s"\n' "$(basename "$source")"
    sed -E 's/([A-Za-z0-9_]+(<[^<>]*>)?)<<<(.*)>>>/MODEL_LAUNCH((\1), \3)/' "$source"
} | "$@" -fPIC -I"$model/include" -iquote "$(dirname "$source")" -c -x c++ -
