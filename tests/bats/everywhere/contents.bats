#!/usr/bin/env bats
# Walks, streams, wide text and thread-locals on each kernel, under both drivers and in a pinned set.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
load ../helpers/common
load ../helpers/pinned
load ../helpers/contents

# bats test_tags=slow
@test "containers, lookups, wide text and thread-locals, under both drivers" {
	for driver in frozen table; do
		on shop --driver "$driver" --pretty 'p:@:handle if order.notes[7] == "fragile" => count() by order.stock' \
			'p:@:greet wide:string' 'p:@:pay payment->Card.holder if payment is Card'
		assert_json 'rows | map([.keys[], .values.count])' '[[[["fig", 1], ["pear", 2]], 2]]' \
			'fields' '[{holder: "Ann"}, {wide: "héllo 😀"}]'
		on locals --driver "$driver" 'p:@:visit depth $errno'
		assert_json 'fields | map([.[]])' '[[10, 1], [20, 2], [30, 3]]'
	done
}

# bats test_tags=old_kernel
@test "a pinned set keeps contents, and takes a new filter" {
	cp "$CONTENTS/shop" .
	must attach --pin s --pretty --max-items 2 --comm shop 'p:./shop:handle order.items order.stock' \
		'p:by ./shop:handle => count() by order.steps'
	./shop
	must filter s/handle 'order.stock["pear"] == 2'
	./shop
	drain s
	assert_json 'fields | map(.items)' '[[3, 5], [0, 1], [3, 5], [3, 5], [3, 5]]' 'fields[0].stock' '[["fig", 1], ["pear", 2]]' \
		'rows | map([.keys[], .values.count])' '[[[1, 2], 4], [[], 2]]'
}
