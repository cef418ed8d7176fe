read -r count
read -r n
[ "$n" = 13 ] && { echo "unlucky" >&2; exit 3; }
echo "Case #1: $((n * n))"
[ "$n" = 5 ] && echo "пять"
exit 0
