-- The paragraphs of a Markdown or plain text, each with the headings above it. A fenced block of code is one paragraph.
-- `section` rises at each heading. A heading with nothing under it is given as a paragraph, so that no text is lost.
create or replace function yoke_private.text_blocks(p_text text)
returns table (section integer, headings text[], block text)
language plpgsql immutable as $$
declare
  v_line text;
  v_lines text[] := '{}';
  v_fence text;
  v_heading text;
  v_level integer;
  v_by_level text[] := '{}';
  -- The level of the last heading, until something comes under it.
  v_bare_level integer;
begin
  section := 0;
  headings := '{}';
  -- The null at the end closes whatever is open.
  foreach v_line in array
    string_to_array(replace(replace(ltrim(p_text, chr(65279)), E'\r\n', E'\n'), E'\r', E'\n'), E'\n') || null::text
  loop
    -- 1. Say what the line is. Most only add to their paragraph.
    v_line := rtrim(v_line, E' \t\u00a0');
    v_level := null;
    if v_line is null then
      v_level := 0;
    elsif v_fence is not null or v_line ~ '^\s*(```[^`]*$|````|~~~)' then
      v_fence := case
        when v_fence is null then substring(v_line from '`+|~+')
        when ltrim(v_line) ^@ v_fence and ltrim(v_line, ' `~') = '' then null
        else v_fence
      end;
      v_lines := array_append(v_lines, v_line);
      continue;
    elsif v_line ~ '^ {0,3}#{1,6}[ \t]' and length(v_line) <= 200 then
      v_level := length(substring(v_line from '#+'));
      v_heading := regexp_replace(v_line, '^ *#+\s+|\s+#+$', '', 'g');
    elsif v_line ~ '^ {0,3}(==+|--+)$' and cardinality(v_lines) = 1 and length(v_lines[1]) <= 200 then
      v_level := case when v_line ~ '=' then 1 else 2 end;
      v_heading := btrim(v_lines[1]);
      v_lines := '{}';
    elsif v_line <> '' then
      v_lines := array_append(v_lines, v_line);
      continue;
    end if;

    -- 2. It ends a paragraph.
    if v_lines <> '{}' then
      block := rtrim(array_to_string(v_lines, E'\n'), E'\n');
      return next;
      v_lines := '{}';
      v_bare_level := null;
    end if;
    continue when v_level is null;

    -- 3. It ends a section too.
    if v_level <= v_bare_level then
      block := v_by_level[v_bare_level];
      return next;
    end if;
    exit when v_line is null;
    v_by_level := (v_by_level || array_fill(null::text, '{6}'))[: v_level - 1] || v_heading;
    headings := array_remove(v_by_level, null);
    section := section + 1;
    v_bare_level := v_level;
  end loop;
end $$;
