// The package has no types, and the published ones lack the sizes and `dispose`.
declare module "heic-decode" {
  interface Size {
    width: number;
    height: number;
  }
  type Image = Size & { decode(): Promise<Size & { data: Uint8ClampedArray }> };
  const decode: { all(input: { buffer: Uint8Array }): Promise<[Image, ...Image[]] & { dispose(): void }> };
  export default decode;
}
