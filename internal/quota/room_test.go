package quota

import (
	"errors"
	"testing"
)

func TestRoomIsSharedAndComesBack(t *testing.T) {
	room := Room{What: "answers"}
	var releases []func()
	hold := func(client byte, bytes int) error {
		release, err := room.Hold(from(t.Context(), client), bytes)
		if err == nil {
			releases = append(releases, release)
		}
		return err
	}
	for client := range byte(roomInAll / roomPerCaller) {
		if err := errors.Join(hold(client, roomPerCaller/2), hold(client, roomPerCaller/2)); err != nil {
			t.Fatal(err)
		}
		if err := hold(client, hugeFrom+1); !isBusy(err, "your address already has 8 MiB of answers") {
			t.Errorf("beyond a caller's share: %v", err)
		}
	}
	if large, small := hold(99, hugeFrom+1), hold(0, smallEnough); !isBusy(large, "32 MiB of answers") || small != nil {
		t.Errorf("in a full room, large: %v; small: %v", large, small)
	}
	for _, release := range releases {
		release()
	}
	if room.huge.inAll+len(room.huge.held) != 0 || hold(0, 2*roomInAll) != nil {
		t.Errorf("%d bytes are still held, by %v", room.huge.inAll, room.huge.held)
	}
}

func TestHugeAnswersLeaveRoomForSmallerOnes(t *testing.T) {
	room := &Room{What: "answers"}
	release, err := room.Hold(t.Context(), 2*roomInAll)
	if err != nil {
		t.Fatal(err)
	}
	for bytes, refused := range map[int]bool{smallEnough: false, smallEnough + 1: false, hugeFrom: false, hugeFrom + 1: true} {
		if _, err := room.Hold(t.Context(), bytes); (err != nil) != refused {
			t.Errorf("%d bytes: %v", bytes, err)
		}
	}
	release()
	if _, err := room.Hold(t.Context(), hugeFrom+1); err != nil {
		t.Error(err)
	}
}
