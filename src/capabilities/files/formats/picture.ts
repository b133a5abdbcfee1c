import sharp, { type Sharp } from "sharp";
import { type Conversion, limits, UnreadableError } from "../conversion.js";

/** Providers scale a larger picture down themselves, and Anthropic refuses one among many. */
const longestSide = 2000;
/** Above any phone's photo or panorama. */
const most = { pixels: 250_000_000, side: 32_768 };

// Of all that libvips can open, such as SVG with its links, only these may be reached.
sharp.block({ operation: ["VipsForeignLoad"] });
sharp.unblock({
  operation: ["Jpeg", "Png", "Webp", "Nsgif", "Tiff", "Heif"].map((of) => `VipsForeignLoad${of}Buffer`),
});
sharp.cache(false);
sharp.concurrency(1);

/** Gives a JPEG or a PNG, which every provider takes: upright, scaled down and without metadata. */
export async function readPicture(bytes: Buffer, type: string): Promise<Conversion> {
  if (type.startsWith("image/hei")) return asJpeg(await decodeHeic(bytes));
  // Many cameras write files with small flaws, which every viewer passes over.
  const picture = sharp(bytes, { autoOrient: true, failOn: "error", limitInputPixels: false });
  const { width, height, exif, xmp, iptc, comments } = await picture.metadata();
  checkSize(width, height);
  if (!/png|gif/.test(type)) return asJpeg(picture);

  // Screenshots and drawings stay sharp if they can. One that needs no change is not stored a second time.
  const data = await scaled(picture, longestSide).png().toBuffer();
  const isPlain = type === "image/png" && !(exif ?? xmp ?? iptc ?? comments) && Math.max(width, height) <= longestSide;
  if (isPlain && bytes.length <= limits.resultBytes) return { mediaType: "image/png" };
  return data.length <= limits.resultBytes ? { mediaType: "image/png", data } : asJpeg(sharp(data));
}

async function asJpeg(picture: Sharp): Promise<Conversion> {
  for (let side = longestSide; ; side = Math.floor(side * 0.75)) {
    const data = await scaled(picture, side).flatten({ background: "white" }).jpeg({ quality: 80 }).toBuffer();
    if (data.length <= limits.resultBytes) return { mediaType: "image/jpeg", data };
  }
}

function scaled(picture: Sharp, side: number): Sharp {
  return picture.clone().resize(side, side, { fit: "inside", withoutEnlargement: true });
}

/** sharp's own build has no decoder for HEIC. This one turns the picture upright as it decodes. */
async function decodeHeic(buffer: Buffer): Promise<Sharp> {
  const images = await (await import("heic-decode")).default.all({ buffer });
  try {
    const [image] = images;
    checkSize(image.width, image.height);
    const { width, height, data } = await image.decode();
    // Scaled at once, since each clone of the whole picture would copy it.
    const whole = sharp(data, { raw: { width, height, channels: 4 } });
    const small = whole.resize(longestSide, longestSide, { fit: "inside", withoutEnlargement: true });
    const { data: pixels, info } = await small.raw().toBuffer({ resolveWithObject: true });
    return sharp(pixels, { raw: { width: info.width, height: info.height, channels: 4 } });
  } finally {
    images.dispose();
  }
}

function checkSize(width: number, height: number): void {
  if (width * height > most.pixels || Math.max(width, height) > most.side) {
    throw new UnreadableError(`it is too large (${width}×${height} pixels)`);
  }
}
