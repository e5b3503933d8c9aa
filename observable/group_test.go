package observable_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	rx "github.com/rxhystrix/hystrix/observable"
)

func TestGroupByTakesFarMoreKeysThanFlatMapHasPlaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		counts := rx.GroupBy(rx.Range(0, 3000), func(v int) int { return v % 100 },
			func(_ int, group ints) ints { return rx.Count(group) })
		assert.Equal(t, slices.Repeat([]int{30}, 100), all(t, counts))
	})
}

// Each case does something awkward with the odd values, of which there are more
// than any buffer holds. The even ones must all come through.
func TestOneGroupDoesNotHoldUpTheOthers(t *testing.T) {
	for name, c := range map[string]struct {
		odd  func(ints) ints
		want int
	}{
		"never subscribed to": {func(ints) ints { return rx.Empty[int]() }, 0},
		"left early":          {func(group ints) ints { return group.Take(2) }, 1100},
		"left, yet not over":  {func(group ints) ints { return group.Take(2).Delay(time.Hour) }, 1100},
		"subscribed to late":  {func(group ints) ints { return rx.Concat(after[int](time.Hour), group) }, 1100},
	} {
		inBubble(t, name, func(t *testing.T) {
			got := all(t, rx.GroupBy(rx.Range(0, 2200), even, func(isEven bool, group ints) ints {
				if isEven {
					return group
				}
				return c.odd(group)
			}))
			assert.Len(t, got, 1100+c.want)
			assert.Len(t, slices.DeleteFunc(got, even), c.want)
		})
	}
}

func TestWindowsKeepTheirBoundsWhateverIsTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := rx.Range(0, 3300)
		assert.Equal(t, []int{0, 1100, 2200}, all(t, rx.Window(o, 1100, ints.First)))
		assert.Equal(t, []int{7, 7, 7}, all(t, rx.Window(o, 1100, func(ints) ints { return rx.Just(7) })))
		assert.Equal(t, []int{1100, 1100}, all(t, rx.Window(o, 1100, rx.Count).Take(2)))
	})
}

func TestAnErrorFollowsTheResultsOfWholeWindows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slowSum := func(window ints) ints { return rx.Sum(window).Delay(time.Second) }
		for _, o := range []ints{failing(1, 2, 3, 4), failing(1, 2, 3, 4, 5)} {
			sums, err := rx.Window(o, 2, slowSum).ToSlice(t.Context())
			assert.Equal(t, []int{3, 7}, sums)
			assert.Equal(t, errBoom, err)
		}
	})
}

func TestAGroupCutShortDoesNotLookComplete(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		count := func(part ints) ints { return rx.Count(part.DoOnCompleted(func() { t.Error("completed") })) }
		for _, o := range []ints{failing(1, 2, 3), rx.Never[int]().StartWith(1, 2, 3)} {
			for _, counts := range []ints{
				rx.GroupBy(o, even, func(_ bool, group ints) ints { return count(group) }),
				rx.Window(o, 5, count),
			} {
				got, err := counts.ToSlice(ctx)
				assert.Empty(t, got)
				assert.Error(t, err)
			}
		}
	})
}

func TestMisusingAGroupIsAnErrorAndNotAHang(t *testing.T) {
	o := rx.Range(0, 100)
	escaped := rx.GroupBy(o, even, func(_ bool, group ints) rx.Observable[ints] { return rx.Just(group) })
	for name, misused := range map[string]ints{
		"twice at once": rx.Window(o, 10, func(w ints) ints { return rx.Zip(rx.Sum(w), rx.Count(w), add) }),
		"twice in turn": rx.Window(o, 10, func(w ints) ints { return w.Repeat(2) }),
		"from outside":  rx.FlatMap(escaped, itself),
	} {
		inBubble(t, name, func(t *testing.T) {
			require.ErrorContains(t, misused.Run(t.Context(), ignore), "takes one subscription")
		})
	}
}

func TestGroupByLosesNoValueThatCameBeforeAnError(t *testing.T) {
	for name, o := range map[string]ints{
		"an error": failing(1, 2, 3),
		"a panic":  rx.Concat(rx.Just(1, 2, 3), rx.Map(rx.Just(4), explode)),
	} {
		inBubble(t, name, func(t *testing.T) {
			_, want := o.ToSlice(t.Context())
			var told atomic.Int64
			got, err := rx.GroupBy(o, itself, func(key int, group ints) ints {
				return group.DoOnNext(func(int) { time.Sleep(time.Duration(key) * ms) }).DoOnError(func(error) { told.Add(1) })
			}).ToSlice(t.Context())
			assert.Equal(t, []int{1, 2, 3}, got)
			require.EqualError(t, err, want.Error())
			assert.EqualValues(t, 3, told.Load())
		})
	}
}

func TestAGroupCannotHideTheErrorOfItsSource(t *testing.T) {
	recovering := func(part ints) ints { return part.OnErrorReturn(func(error) int { return 9 }) }
	for _, o := range []ints{
		rx.GroupBy(failing(1), even, func(_ bool, group ints) ints { return recovering(group) }),
		rx.Window(failing(1), 5, recovering),
	} {
		got, err := o.ToSlice(t.Context())
		assert.Equal(t, []int{1, 9}, got)
		assert.Equal(t, errBoom, err)
	}
}

func TestAnErrorInOneGroupCancelsTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := rx.GroupBy(rx.Never[int]().StartWith(2, 1), even, func(isEven bool, group ints) ints {
			if isEven {
				return group
			}
			return failing()
		})
		assert.Equal(t, errBoom, failure(o))
	})
}

func TestAKeyThatComesBackStartsANewGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pairs := rx.GroupBy(rx.Range(1, 8), even, func(_ bool, group ints) ints { return rx.Reduce(group.Take(2), 0, digits) })
		assert.ElementsMatch(t, []int{13, 24, 57, 68}, all(t, pairs))

		sessions := rx.GroupBy(play("1@10 3@20 5@100 |@105"), even, func(_ bool, group ints) ints {
			return rx.Sum(group.Timeout(30 * ms).OnErrorResumeNext(func(error) ints { return rx.Empty[int]() }))
		})
		assert.Equal(t, "4@50 5@105 |@105", script(sessions)())
	})
}

func TestOnlyOpenGroupsCountTowardTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := func(_ int, group ints) ints { return group.Take(1) }
		assert.Equal(t, all(t, rx.Range(0, 2000)), all(t, rx.GroupBy(rx.Range(0, 2000), itself, first, rx.MaxGroups(1))))
	})
}

func TestS5_TheResultsOfGroupsThatHaveEndedDoNotPileUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		late := func(_ bool, group ints) ints { return rx.Count(group.Take(1)).Delay(10 * ms) }
		assert.Equal(t, "1@10 1@10 1@20 1@20 1@30 |@30", script(rx.GroupBy(rx.Range(0, 5), even, late, rx.MaxGroups(2)))())
	})
}
