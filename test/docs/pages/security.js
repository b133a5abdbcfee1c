export const roleCount = 2;

export default async function (t, { roles: [api, user], sql, psql, forum: openForum }) {
  await sql("access_revoke(", { shop_api: api, shop_user: user });
  const mayUse = (role) => psql(`select has_schema_privilege('${role}', 'yoke', 'usage')`);
  t.same([await mayUse(api), await mayUse(user)], ["t", "f"]);

  const [own, other] = [await openForum(), await openForum({ tenantId: "globex" })];
  await Promise.all([own.say("Mine"), other.say("Theirs")]);
  await psql(`select yoke.access_grant('${user}', 'member')`);
  const seen = await sql("set local role", { shop_user: user, $1: "'acme'", $2: `'${own.user.actor.id}'` });
  t.match(seen, "Mine");
  t.notMatch(seen, "Theirs");
}
