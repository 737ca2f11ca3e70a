package patch

import (
	"cmp"
	"maps"
	"slices"

	"postern.dev/sdk/internal/kinds"
	"postern.dev/sdk/internal/tree"
)

// none is the origin of an item that is new.
const none = -1

type pairs struct {
	old, new []any
	shape    *kinds.Shape
	origins  []int
	taken    []bool
}

// pair gives the place in old of each item of new: by equality, then identity, then likeness, then
// place. No place is given twice. It is linear in the lists' size, but for one sort.
func pair(old, new []any, shape *kinds.Shape) []int {
	p := pairs{old, new, shape, slices.Repeat([]int{none}, len(new)), make([]bool, len(old))}
	// Items that look alike may differ in unknown fields, so one that stayed keeps its own place.
	for i := range new {
		if len(old) == len(new) && tree.Equal(old[i], new[i]) {
			p.join(i, i)
		}
	}
	p.byKey(tree.Key)
	p.byKey(p.identity)
	p.byLikeness()
	p.byPlace()
	return p.origins
}

// identity is an item's merge key or, in a list that has none, its name. It may be "".
func (p *pairs) identity(item any) string {
	if p.shape.Keys() != nil {
		return p.shape.KeyOf(item)
	}
	if name := tree.At(item, "name"); name != nil {
		return tree.Key(name)
	}
	return ""
}

func (p *pairs) join(old, new int) {
	if !p.taken[old] && p.origins[new] == none {
		p.taken[old], p.origins[new] = true, old
	}
}

func (p *pairs) free() (old, new []int) {
	for place, taken := range p.taken {
		if !taken {
			old = append(old, place)
		}
	}
	for place, origin := range p.origins {
		if origin == none {
			new = append(new, place)
		}
	}
	return old, new
}

func (p *pairs) byKey(keyOf func(any) string) {
	old, new := p.free()
	places := map[string][]int{}
	for _, place := range old {
		key := keyOf(p.old[place])
		places[key] = append(places[key], place)
	}
	for _, place := range new {
		if key := keyOf(p.new[place]); key != "" && len(places[key]) > 0 {
			p.join(places[key][0], place)
			places[key] = places[key][1:]
		}
	}
}

// byLikeness pairs by the values that only one old item has. An item whose identity changed must also
// keep half of all its values, or it is another item.
func (p *pairs) byLikeness() {
	old, new := p.free()
	had, owners := map[int]map[string]bool{}, map[string]int{}
	for _, place := range old {
		had[place] = leaves(p.old[place], "", map[string]bool{})
		for leaf := range had[place] {
			if _, shared := owners[leaf]; shared {
				owners[leaf] = none
			} else {
				owners[leaf] = place
			}
		}
	}
	type candidate struct{ votes, origin, place int }
	var candidates []candidate
	for _, place := range new {
		own, votes := leaves(p.new[place], "", map[string]bool{}), map[int]int{}
		best := candidate{place: place}
		for leaf := range own {
			if owner, ok := owners[leaf]; ok && owner != none {
				votes[owner]++
				if votes[owner] > best.votes || votes[owner] == best.votes && owner < best.origin {
					best.votes, best.origin = votes[owner], owner
				}
			}
		}
		maps.DeleteFunc(own, func(leaf string, _ bool) bool { return !had[best.origin][leaf] })
		if best.votes > 0 && (p.identity(p.new[place]) == "" || 2*len(own) >= len(had[best.origin])) {
			candidates = append(candidates, best)
		}
	}
	distance := func(c candidate) int { return max(c.origin-c.place, c.place-c.origin) }
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(b.votes-a.votes, distance(a)-distance(b))
	})
	for _, found := range candidates {
		p.join(found.origin, found.place)
	}
}

// byPlace takes what was edited beyond recognition, or replaced. Only its fields' names can tell.
func (p *pairs) byPlace() {
	old, new := p.free()
	for i, origin := range old {
		place := origin
		if len(old) == len(new) {
			place = new[i]
		}
		if place < len(p.new) && (p.identity(p.new[place]) == "" || slices.Equal(tree.Names(p.old[origin]), tree.Names(p.new[place]))) {
			p.join(origin, place)
		}
	}
}

// leaves adds each scalar in a value, with the names of the fields that lead to it.
func leaves(value any, path string, found map[string]bool) map[string]bool {
	switch value := value.(type) {
	case nil:
	case tree.Object:
		for name, field := range value {
			leaves(field, path+"/"+name, found)
		}
	case []any:
		for _, item := range value {
			leaves(item, path, found)
		}
	default:
		found[path+"="+tree.Key(value)] = true
	}
	return found
}
