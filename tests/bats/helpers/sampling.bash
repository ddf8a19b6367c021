# For the tests of samples and their stacks.
# shellcheck disable=SC2016,SC2034,SC2154 # jq's variables; the tests use the others

SAMPLING=$FIXTURES/sampling
BURNER=$SAMPLING/burner
SETTINGS=$SAMPLING/settings
SHOP=$ROOT/tests/fixtures/sampling/shop.py

# The emulator takes far longer for each sample.
RATE=${BPROBE_VM:+199}
RATE=${RATE:-3989}

# `share(f)` is the percentage of the samples whose row passes f, and `calls` a user stack's names.
JQ_DEFINITIONS+='
def total: rows | map(.values.count) | add // 0;
def share(f): 100 * (map(select(.type == "aggregate" and f)) | total) / total;
def calls: .keys.ustack | map(sub("(\\+0x| \\[| \\().*"; ""));
def passes($name): calls | any(. == $name);
def near($wanted; $points): if (. - $wanted | fabs) <= $points then "near" else . end;
def at_least($least): if . >= $least then "enough" else . end;
'
