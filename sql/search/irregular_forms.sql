-- The forms of an English word that no ending explains, such as "buy" and "bought". The first is the plain one.
create or replace function yoke_private.irregular_forms(p_words text[]) returns text[]
language plpgsql immutable as $$
declare
  v_families constant text := ',become became,begin began begun,bite bitten,blow blew blown,break broke broken,'
    'bring brought,build built,burn burnt,buy bought,catch caught,child children,choose chose chosen,come came,'
    'deal dealt,dig dug,draw drew drawn,dream dreamt,drink drank drunk,drive drove driven,eat ate eaten,'
    'fall fell fallen,feed fed,feel felt,fight fought,find found,fly flew flown,foot feet,forget forgot forgotten,'
    'forgive forgave forgiven,freeze froze frozen,get got gotten,give gave given,go goes went gone,grow grew grown,'
    'hang hung,hear heard,hide hid hidden,hold held,keep kept,knife knives,know knew known,lead led,learn learnt,'
    'leave left,lend lent,lose lost,make made,man men,mean meant,meet met,mouse mice,pay paid,person people,'
    'ride rode ridden,ring rang rung,rise risen,run ran,say said,see saw seen,seek sought,sell sold,send sent,'
    'shake shook shaken,shelf shelves,shoot shot,show shown,sing sang sung,sink sank sunk,sit sat,sleep slept,'
    'speak spoke spoken,spend spent,stand stood,steal stole stolen,stick stuck,strike struck,swim swam swum,'
    'take took taken,teach taught,tear tore torn,tell told,think thought,throw threw thrown,tooth teeth,'
    'understand understood,wake woke woken,wear wore worn,wife wives,win won,withdraw withdrew withdrawn,'
    'woman women,write wrote written,';
  v_word text;
  v_at integer;
begin
  foreach v_word in array p_words loop
    v_at := strpos(replace(v_families, ',', ' '), ' ' || v_word || ' ');
    if v_at > 0 then
      return string_to_array(
        split_part(left(v_families, v_at), ',', -1) || split_part(substr(v_families, v_at + 1), ',', 1), ' '
      );
    end if;
  end loop;
  return '{}';
end $$;
