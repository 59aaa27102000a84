INSERT INTO {{ tollkeeper_ref }} SELECT id, day FROM {{ params.source }} WHERE day = '{{ ds }}' AND id NOT IN (SELECT id FROM public.grouped)
