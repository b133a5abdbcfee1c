export default async function (t, { code, shell }) {
  const [command, ...shown] = code("| yoke dev").split("\n");
  const timeless = (transcript) => transcript.replace(/\w{3} \w{3} \d\d \d{4} .*\)/g, "NOW");
  t.equal(timeless(await shell(command.slice("$ ".length))), timeless(shown.join("\n")));
}
