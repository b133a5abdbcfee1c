import { LRUCache } from "lru-cache";

const weekdays = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const formats = new LRUCache<string, Intl.DateTimeFormat | false>({ max: 1000 });

/** Such as "Monday 2027-01-04 16:00 +01:00 Europe/Paris". It is in UTC unless the zone is a real one. */
export function localTime(instant: string, timeZone?: string): string {
  const date = new Date(instant);
  const format = timeZone !== undefined && formatIn(timeZone);
  if (!format) return `${weekdays[date.getUTCDay()]} ${date.toISOString().slice(0, 16).replace("T", " ")} UTC`;
  const parts = Object.fromEntries(format.formatToParts(date).map(({ type, value }) => [type, value]));
  const { weekday, year, month, day, hour, minute, timeZoneName } = parts;
  return `${weekday} ${year}-${month}-${day} ${hour}:${minute} ${timeZoneName?.slice(3) || "+00:00"} ${timeZone}`;
}

function formatIn(timeZone: string): Intl.DateTimeFormat | false {
  let format = formats.get(timeZone);
  if (format !== undefined) return format;
  try {
    format = new Intl.DateTimeFormat("en-US", {
      ...{ timeZone, timeZoneName: "longOffset", weekday: "long", year: "numeric", month: "2-digit", day: "2-digit" },
      ...{ hour: "2-digit", minute: "2-digit", hourCycle: "h23" },
    });
  } catch {
    format = false;
  }
  formats.set(timeZone, format);
  return format;
}
