package inprogram

import "unsafe"

// memo is what a call keeps for one of its sites, from one event to the next.
type memo struct {
	site int
	// The container of a range loop, which is evaluated once.
	holder uint32
	start  int
	// The digest of a variable whose address has been passed, or 0.
	digest uint64
}

func (f *Frame) memoAt(site int) *memo {
	for index := range f.memos {
		if f.memos[index].site == site {
			return &f.memos[index]
		}
	}
	f.memos = append(f.memos, memo{site: site})
	return &f.memos[len(f.memos)-1]
}

func (f *Frame) over(site int, pointer any) {
	if f.isRecorded() {
		lock.Lock()
		loop := f.memoAt(site)
		loop.holder, loop.start = pointee(pointer).holder()
		lock.Unlock()
	}
}

// Next logs the item that a range loop has taken. Both it and its key are passed by pointer.
func (f *Frame) Next(site int, key, pointer any) {
	if f.isRecorded() {
		lock.Lock()
		loop, v := f.memoAt(site), pointee(pointer)
		f.logItem(site, loop.holder, loop.start, pointee(key), v, v.identity())
		lock.Unlock()
	}
}

// zeroDigest is the digest of any zero value.
const zeroDigest = 1

func (v value) digest() (digest uint64) {
	const mostBytes = 512
	for _, octet := range unsafe.Slice((*byte)(v.at), min(v.kind.Size(), mostBytes)) {
		digest = (digest ^ uint64(octet)) * 0x100000001B3
	}
	return digest<<1 | 1
}

func (f *Frame) watch(site int, pointer any) {
	if f.isRecorded() {
		f.memoAt(site).digest = pointee(pointer).digest()
	}
}

// IsUnchanged says whether a variable is as it was when its address was passed.
func (f *Frame) IsUnchanged(site int, pointer any) bool {
	if !f.isRecorded() {
		return true
	}
	before := f.memoAt(site).digest
	f.memoAt(site).digest = 0
	return before == 0 || before == pointee(pointer).digest()
}

// Done makes a statement of a condition.
func Done(bool) bool { return true }
