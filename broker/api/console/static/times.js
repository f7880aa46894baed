// Times are shown in the reader's zone, so those that the reader types are in it too.

import { h } from "./dom.js";

const WITHOUT_ZONE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d)?)?$/;

/** As 2030-06-01T12:00:00. */
const onTheWall = (moment) => new Date(moment - moment.getTimezoneOffset() * 60000).toISOString().slice(0, 19);

/** As +02:00. */
function offsetAt(moment) {
  const minutes = -moment.getTimezoneOffset();
  const digits = (number) => String(Math.floor(number)).padStart(2, "0");
  return `${minutes < 0 ? "-" : "+"}${digits(Math.abs(minutes) / 60)}:${digits(Math.abs(minutes) % 60)}`;
}

export const zone = () => `UTC${offsetAt(new Date())}`.replace("+00:00", "");

/** `part` is "date", "clock" or "both". */
export function time(stamp, part = "both") {
  const moment = new Date(stamp);
  if (Number.isNaN(moment.getTime())) return h("span", stamp);
  const [date, clock] = onTheWall(moment).split("T");
  return h("time", { datetime: stamp, title: stamp }, { date, clock, both: `${date} ${clock}` }[part]);
}

/** A typed date or time, with the reader's offset. `isEnd` gives the end of its day, minute or second. Other text is kept. */
export function withZone(text, isEnd = false) {
  const [, date, clock, seconds] = WITHOUT_ZONE.exec(text) ?? [];
  const moment = new Date(`${date}T${clock ?? "00:00"}${seconds ?? ":00"}`);
  // A date such as February 30 would roll over.
  if (Number.isNaN(moment.getTime()) || !onTheWall(moment).startsWith(date)) return text;
  if (isEnd && clock) moment.setTime(moment.getTime() + (seconds ? 1000 : 60000));
  else if (isEnd) moment.setDate(moment.getDate() + 1);
  return onTheWall(moment) + offsetAt(moment);
}

/** The reverse, for a time from an address, which may have been made in another zone. */
export function asTyped(text, isEnd = false) {
  const moment = new Date(/^\d{4}-.*T\d\d:\d\d:\d\d(Z|[+-]\d\d:\d\d)$/.test(text) ? text : NaN);
  return Number.isNaN(moment.getTime()) ? text : onTheWall(new Date(moment - (isEnd ? 1000 : 0))).replace("T", " ");
}
