// Written by `npm run generate`. Do not edit.
import type { JsonArgument } from "../json-argument.js";
import type { Row } from "../records.js";

// Left out: procedures, trigger functions, and functions that return an array of composites or that take a
// composite, an array of JSON values, or a polymorphic, variadic or unnamed parameter.
export interface Functions {
  "yoke.access_confine": {
    args: { tenantId: string | null; actorId: string | null; functionName: string | null };
    result: undefined;
  };
  "yoke.access_grant": { args: { role: string | null; level: string | null }; result: undefined };
  "yoke.access_revoke": { args: { role: string | null }; result: undefined };
  "yoke.agent_compact": {
    args: { tenantId: string | null; conversationId: string | null; actorId: string | null; branchId?: string | null };
    result: undefined;
  };
  "yoke.agent_create": {
    args: { tenantId: string | null; name: string | null; config?: JsonArgument };
    result: Row<"yoke.actors">[];
  };
  "yoke.agent_handoff": {
    args: {
      tenantId: string | null;
      conversationId: string | null;
      fromActorId: string | null;
      toActorId: string | null;
      note?: string | null;
    };
    result: Row<"yoke.participants">[];
  };
  "yoke.agent_list": {
    args: { tenantId: string | null; afterId?: string | null; maxRows?: number | null };
    result: Row<"yoke.actor_instances">[];
  };
  "yoke.agent_list_monologues": {
    args: { tenantId: string | null; conversationId: string | null; beforeId?: string | null; maxRows?: number | null };
    result: Row<"yoke.monologues">[];
  };
  "yoke.agent_list_schedules": {
    args: { tenantId: string | null; conversationId: string | null; afterId?: string | null; maxRows?: number | null };
    result: Row<"yoke.schedules">[];
  };
  "yoke.agent_pause": {
    args: { tenantId: string | null; conversationId: string | null; actorId: string | null };
    result: undefined;
  };
  "yoke.agent_resume": {
    args: { tenantId: string | null; conversationId: string | null; actorId: string | null };
    result: undefined;
  };
  "yoke.agent_schedule": {
    args: {
      tenantId: string | null;
      conversationId: string | null;
      actorId: string | null;
      prompt: string | null;
      runAt?: Date | string | null;
      cron?: string | null;
      timeZone?: string | null;
      branchId?: string | null;
    };
    result: Row<"yoke.schedules">[];
  };
  "yoke.agent_unschedule": {
    args: { tenantId: string | null; scheduleId: string | null };
    result: Row<"yoke.schedules">[];
  };
  "yoke.blob_announce_storage": { args: { marker: string | null }; result: undefined };
  "yoke.blob_get": { args: { tenantId: string | null; blobId: string | null }; result: Row<"yoke.blobs">[] };
  "yoke.blob_path": { args: { tenantId: string | null; storageKey: string | null }; result: string | null };
  "yoke.blob_register": {
    args: {
      tenantId: string | null;
      mimeType: string | null;
      sizeBytes: number | null;
      sha256: string | null;
      storageKey: string | null;
      filename?: string | null;
      width?: number | null;
      height?: number | null;
      durationMs?: number | null;
      metadata?: JsonArgument;
      uploaderActorId?: string | null;
    };
    result: Row<"yoke.blobs">[];
  };
  "yoke.bridge_lookup": {
    args: { tenantId: string | null; bridge: string | null; thread: string | null; id?: string | null };
    result: Row<"yoke.bridge_lookup">;
  };
  "yoke.bridge_receive": {
    args: { tenantId: string | null; bridge: string | null; event: JsonArgument };
    result: undefined;
  };
  "yoke.citation_list": {
    args: {
      tenantId: string | null;
      conversationId: string | null;
      messageId?: string | null;
      afterId?: string | null;
      maxRows?: number | null;
    };
    result: Row<"yoke.citations">[];
  };
  "yoke.conversation_add_participant": {
    args: { tenantId: string | null; conversationId: string | null; actorId: string | null; metadata?: JsonArgument };
    result: Row<"yoke.participants">[];
  };
  "yoke.conversation_add_staff": {
    args: { tenantId: string | null; conversationId: string | null; actorId: string | null };
    result: Row<"yoke.participants">[];
  };
  "yoke.conversation_create": {
    args: { tenantId: string | null; metadata?: JsonArgument; key?: string | null };
    result: Row<"yoke.conversations">[];
  };
  "yoke.conversation_create_actor": {
    args: { tenantId: string | null; metadata?: JsonArgument; key?: string | null };
    result: Row<"yoke.actors">[];
  };
  "yoke.conversation_create_branch": {
    args: { tenantId: string | null; conversationId: string | null; forkedFromMessageId: string | null };
    result: Row<"yoke.branches">[];
  };
  "yoke.conversation_create_child": {
    args: { tenantId: string | null; parentId: string | null; key?: string | null };
    result: Row<"yoke.conversations">[];
  };
  "yoke.conversation_delete": { args: { tenantId: string | null; conversationId: string | null }; result: undefined };
  "yoke.conversation_erase_message": {
    args: { tenantId: string | null; messageId: string | null };
    result: Row<"yoke.messages">[];
  };
  "yoke.conversation_get": {
    args: { tenantId: string | null; conversationId: string | null };
    result: Row<"yoke.conversations">[];
  };
  "yoke.conversation_get_message": {
    args: { tenantId: string | null; messageId: string | null };
    result: Row<"yoke.linked_messages">[];
  };
  "yoke.conversation_leave_participant": {
    args: { tenantId: string | null; participantId: string | null };
    result: Row<"yoke.participants">[];
  };
  "yoke.conversation_list": {
    args: {
      tenantId: string | null;
      actorId?: string | null;
      key?: string | null;
      beforeId?: string | null;
      maxRows?: number | null;
    };
    result: Row<"yoke.conversations">[];
  };
  "yoke.conversation_list_branches": {
    args: { tenantId: string | null; conversationId: string | null; afterId?: string | null; maxRows?: number | null };
    result: Row<"yoke.branches">[];
  };
  "yoke.conversation_list_children": {
    args: { tenantId: string | null; parentId: string | null; beforeId?: string | null; maxRows?: number | null };
    result: Row<"yoke.conversations">[];
  };
  "yoke.conversation_list_messages": {
    args: {
      tenantId: string | null;
      conversationId: string | null;
      viewerActorId: string | null;
      branchId?: string | null;
      afterSeq?: number | null;
      beforeSeq?: number | null;
      maxRows?: number | null;
    };
    result: Row<"yoke.messages">[];
  };
  "yoke.conversation_list_participants": {
    args: { tenantId: string | null; conversationId: string | null; includeLeft?: boolean | null };
    result: Row<"yoke.participants">[];
  };
  "yoke.conversation_poll_activity": {
    args: { watches: JsonArgument };
    result: Row<"yoke.conversation_poll_activity">[];
  };
  "yoke.conversation_poll_messages": {
    args: { reads: JsonArgument; maxRows?: number | null };
    result: (Row<"yoke.conversation_poll_messages"> & Row<"yoke.messages">)[];
  };
  "yoke.conversation_post_message": {
    args: {
      tenantId: string | null;
      conversationId: string | null;
      authorParticipantId: string | null;
      body: JsonArgument;
      type?: string | null;
      relations?: JsonArgument;
      branchId?: string | null;
    };
    result: Row<"yoke.messages">[];
  };
  "yoke.conversation_post_messages": {
    args: { posts: JsonArgument; wait?: boolean | null };
    result: (Row<"yoke.conversation_post_messages"> & Row<"yoke.messages">)[];
  };
  "yoke.conversation_recall": {
    args: {
      tenantId: string | null;
      viewerActorId: string | null;
      query: string | null;
      conversationId?: string | null;
      maxRows?: number | null;
      branchId?: string | null;
    };
    result: Row<"yoke.messages">[];
  };
  "yoke.conversation_reply_progress": {
    args: { tenantId: string | null; conversationId: string | null; messageId?: string | null };
    result: Row<"yoke.conversation_reply_progress">[];
  };
  "yoke.conversation_roster": {
    args: {
      tenantId: string | null;
      conversationId: string | null;
      includeLeft?: boolean | null;
      actorId?: string | null;
      afterId?: string | null;
      maxRows?: number | null;
    };
    result: Row<"yoke.roster">[];
  };
  "yoke.conversation_search": {
    args: {
      tenantId: string | null;
      viewerActorId: string | null;
      query: string | null;
      conversationId?: string | null;
      branchId?: string | null;
      beforeMessageId?: string | null;
      maxRows?: number | null;
    };
    result: Row<"yoke.messages">[];
  };
  "yoke.conversation_transcript": {
    args: {
      tenantId: string | null;
      conversationId: string | null;
      viewerActorId?: string | null;
      branchId?: string | null;
      afterSeq?: number | null;
      beforeSeq?: number | null;
      maxRows?: number | null;
    };
    result: Row<"yoke.linked_messages">[];
  };
  "yoke.conversation_update_actor": {
    args: { tenantId: string | null; actorId: string | null; metadata: JsonArgument };
    result: Row<"yoke.actors">[];
  };
  "yoke.delivery_list": {
    args: {
      tenantId: string | null;
      conversationId?: string | null;
      beforeId?: string | null;
      maxRows?: number | null;
    };
    result: Row<"yoke.deliveries">[];
  };
  "yoke.delivery_retry": {
    args: { tenantId: string | null; deliveryId: string | null };
    result: Row<"yoke.deliveries">[];
  };
  "yoke.document_delete": {
    args: { tenantId: string | null; collection: string | null; key: string | null };
    result: boolean | null;
  };
  "yoke.document_list": {
    args: { tenantId: string | null; collection?: string | null; afterId?: string | null; maxRows?: number | null };
    result: Row<"yoke.documents">[];
  };
  "yoke.document_put": {
    args: {
      tenantId: string | null;
      collection: string | null;
      key: string | null;
      title: string | null;
      body: string | null;
      url?: string | null;
    };
    result: Row<"yoke.documents">[];
  };
  "yoke.document_search": {
    args: {
      tenantId: string | null;
      query: string | null;
      collections?: readonly string[] | null;
      maxRows?: number | null;
    };
    result: Row<"yoke.document_search">[];
  };
  "yoke.hook_define": {
    args: { agent: string | null; kind: string | null; handler: string | null; timeout?: string | null };
    result: Row<"yoke.hooks">[];
  };
  "yoke.hook_drop": { args: { agent: string | null; kind: string | null }; result: undefined };
  "yoke.key_authenticate": {
    args: { hashes: readonly (Uint8Array | string)[] | null };
    result: Row<"yoke.key_authenticate">[];
  };
  "yoke.key_create": { args: { tenantId: string | null; name?: string | null }; result: Row<"yoke.key_create">[] };
  "yoke.key_list": { args: { tenantId: string | null }; result: Row<"yoke.keys">[] };
  "yoke.key_mint_token": {
    args: { tenantId: string | null; keyId: string | null; actorId: string | null; lifetime?: string | null };
    result: Row<"yoke.key_mint_token">[];
  };
  "yoke.key_revoke": { args: { tenantId: string | null; keyId: string | null }; result: Row<"yoke.keys">[] };
  "yoke.limit_admit": { args: { requests: JsonArgument }; result: Row<"yoke.limit_admit">[] };
  "yoke.limit_list": { args: { tenantId?: string | null }; result: Row<"yoke.limit_list">[] };
  "yoke.limit_set": {
    args: { name: string | null; value: number | null; tenantId?: string | null };
    result: undefined;
  };
  "yoke.limit_track_streams": {
    args: { openIds: readonly string[] | null; closedIds: readonly string[] | null };
    result: undefined;
  };
  "yoke.memory_delete": {
    args: { tenantId: string | null; actorId: string | null; key: string | null };
    result: undefined;
  };
  "yoke.memory_list": {
    args: { tenantId: string | null; actorId: string | null; beforeId?: string | null; maxRows?: number | null };
    result: Row<"yoke.memories">[];
  };
  "yoke.memory_put": {
    args: {
      tenantId: string | null;
      actorId: string | null;
      key: string | null;
      text: string | null;
      sourceMessageId?: string | null;
    };
    result: Row<"yoke.memories">[];
  };
  "yoke.reply_discard": {
    args: { tenantId: string | null; replyId: string | null; decidedBy: string | null };
    result: Row<"yoke.turns">[];
  };
  "yoke.reply_list_held": {
    args: {
      tenantId: string | null;
      conversationId?: string | null;
      beforeId?: string | null;
      maxRows?: number | null;
    };
    result: Row<"yoke.held_replies">[];
  };
  "yoke.reply_release": {
    args: { tenantId: string | null; replyId: string | null; decidedBy: string | null; text?: string | null };
    result: Row<"yoke.turns">[];
  };
  "yoke.set_aside_discard": { args: { tenantId: string | null; id: number | null }; result: undefined };
  "yoke.set_aside_list": {
    args: { tenantId: string | null; afterId?: number | null; maxRows?: number | null };
    result: Row<"yoke.set_aside">[];
  };
  "yoke.set_aside_retry": { args: { tenantId: string | null; id: number | null }; result: undefined };
  "yoke.stream_pull": { args: { name: string | null; maxRows?: number | null }; result: Row<"yoke.stream">[] };
  "yoke.stream_set_retention": { args: { retention: string | null }; result: undefined };
  "yoke.stream_subscribe": {
    args: {
      name: string | null;
      types?: readonly string[] | null;
      tenantId?: string | null;
      conversationId?: string | null;
      includeMonologues?: boolean | null;
    };
    result: Row<"yoke.subscriptions">[];
  };
  "yoke.stream_unsubscribe": { args: { name: string | null }; result: undefined };
  "yoke.tenant_backlog": { args: { tenantId: string | null }; result: Row<"yoke.tenant_backlog">[] };
  "yoke.tenant_delete": { args: { tenantId: string | null }; result: undefined };
  "yoke.tenant_workers": { args: { tenantId: string | null }; result: Row<"yoke.tenant_workers">[] };
  "yoke.tool_approve": {
    args: { tenantId: string | null; callId: string | null; decidedBy?: string | null; reason?: string | null };
    result: Row<"yoke.approvals">[];
  };
  "yoke.tool_attach": {
    args: { tenantId: string | null; callId: string | null; attachments: JsonArgument };
    result: undefined;
  };
  "yoke.tool_claim": {
    args: { names: readonly string[] | null; maxRows?: number | null; lease?: string | null; tenantId?: string | null };
    result: Row<"yoke.tool_calls">[];
  };
  "yoke.tool_complete": {
    args: {
      tenantId: string | null;
      callId: string | null;
      output: JsonArgument;
      isError?: boolean | null;
      attachments?: JsonArgument;
    };
    result: Row<"yoke.tool_calls">[];
  };
  "yoke.tool_define": {
    args: {
      name: string | null;
      description: string | null;
      inputSchema?: JsonArgument;
      handler?: string | null;
      approval?: boolean | null;
      timeout?: string | null;
      approvalTimeout?: string | null;
      tenantId?: string | null;
      label?: string | null;
      approver?: string | null;
    };
    result: Row<"yoke.tools">[];
  };
  "yoke.tool_deny": {
    args: { tenantId: string | null; callId: string | null; decidedBy?: string | null; reason?: string | null };
    result: Row<"yoke.approvals">[];
  };
  "yoke.tool_drop": { args: { name: string | null; tenantId?: string | null }; result: undefined };
  "yoke.tool_list_approvals": {
    args: {
      tenantId: string | null;
      conversationId?: string | null;
      status?: string | null;
      beforeId?: string | null;
      maxRows?: number | null;
    };
    result: Row<"yoke.approvals">[];
  };
  "yoke.tool_list_calls": {
    args: {
      tenantId: string | null;
      conversationId?: string | null;
      turnId?: string | null;
      beforeId?: string | null;
      maxRows?: number | null;
    };
    result: Row<"yoke.tool_calls">[];
  };
  "yoke.tool_list_labels": {
    args: { tenantId: string | null; conversationId: string | null; branchId?: string | null };
    result: Row<"yoke.tool_list_labels">[];
  };
  "yoke.turn_cancel": { args: { tenantId: string | null; turnId: string | null }; result: Row<"yoke.turns">[] };
  "yoke.turn_explain": {
    args: { tenantId: string | null; messageId: string | null };
    result: Row<"yoke.turn_explain">[];
  };
  "yoke.turn_for_message": { args: { tenantId: string | null; messageId: string | null }; result: Row<"yoke.turns">[] };
  "yoke.turn_get": { args: { tenantId: string | null; turnId: string | null }; result: Row<"yoke.turns">[] };
  "yoke.turn_list": {
    args: {
      tenantId: string | null;
      conversationId?: string | null;
      status?: string | null;
      beforeId?: string | null;
      maxRows?: number | null;
    };
    result: Row<"yoke.turns">[];
  };
  "yoke.turn_retry": { args: { tenantId: string | null; turnId: string | null }; result: Row<"yoke.turns">[] };
  "yoke.usage_by_day": {
    args: {
      tenantId: string | null;
      firstDay?: Date | string | null;
      lastDay?: Date | string | null;
      agentName?: string | null;
    };
    result: Row<"yoke.usage_by_day">[];
  };
  "yoke_private.abridge": { args: { parts: JsonArgument }; result: unknown };
  "yoke_private.access_apply": { args: { grantee: string | null; level: string | null }; result: undefined };
  "yoke_private.access_sync": { args: Record<never, never>; result: undefined };
  "yoke_private.actor_of": { args: { participantId: string | null }; result: string | null };
  "yoke_private.agent_by_name": { args: { tenantId: string | null; name: string | null }; result: string | null };
  "yoke_private.agent_participant": {
    args: { monologueId: string | null; actorId: string | null };
    result: Row<"yoke_private.agent_participant">[];
  };
  "yoke_private.app_level": { args: Record<never, never>; result: boolean | null };
  "yoke_private.apply": { args: { kind: string | null; items: JsonArgument }; result: undefined };
  "yoke_private.apply_decline": { args: { changes: JsonArgument }; result: undefined };
  "yoke_private.apply_delay": { args: { changes: JsonArgument }; result: undefined };
  "yoke_private.apply_failure": { args: { changes: JsonArgument }; result: undefined };
  "yoke_private.apply_refusal": { args: { changes: JsonArgument }; result: undefined };
  "yoke_private.apply_regate": { args: { changes: JsonArgument }; result: undefined };
  "yoke_private.apply_release": { args: { changes: JsonArgument }; result: undefined };
  "yoke_private.apply_results": { args: { changes: JsonArgument }; result: undefined };
  "yoke_private.apply_step": { args: { changes: JsonArgument }; result: undefined };
  "yoke_private.apply_swap": { args: { changes: JsonArgument }; result: undefined };
  "yoke_private.apply_usage": { args: { changes: JsonArgument }; result: undefined };
  "yoke_private.approvals_awaited": {
    args: { forumId: string | null; actorIds: readonly string[] | null };
    result: unknown;
  };
  "yoke_private.asker": { args: { body: JsonArgument; trace: JsonArgument }; result: string | null };
  "yoke_private.await_conversation": { args: { conversationId: string | null }; result: undefined };
  "yoke_private.awaits_witnesses": { args: { chargedFor: string | null }; result: boolean | null };
  "yoke_private.blob_storage_id": { args: Record<never, never>; result: string | null };
  "yoke_private.blobs_release": { args: { blobIds: readonly string[] | null }; result: undefined };
  "yoke_private.body_text": { args: { body: JsonArgument }; result: string | null };
  "yoke_private.bridge_hold": {
    args: { tenantId: string | null; bridge: string | null; event: JsonArgument };
    result: undefined;
  };
  "yoke_private.bridge_speaker": {
    args: { tenantId: string | null; bridge: string | null; forumId: string | null; event: JsonArgument };
    result: string | null;
  };
  "yoke_private.bridge_take_change": {
    args: { tenantId: string | null; bridge: string | null; event: JsonArgument };
    result: undefined;
  };
  "yoke_private.bridge_take_earlier": {
    args: { tenantId: string | null; bridge: string | null; forumId: string | null; event: JsonArgument };
    result: undefined;
  };
  "yoke_private.bridge_take_message": {
    args: { tenantId: string | null; bridge: string | null; event: JsonArgument };
    result: unknown;
  };
  "yoke_private.call_decide": {
    args: {
      tenantId: string | null;
      callId: string | null;
      decision: string | null;
      decidedBy: string | null;
      reason: string | null;
    };
    result: Row<"yoke.approvals">[];
  };
  "yoke_private.call_person": { args: { callId: string | null }; result: Row<"yoke_private.call_person"> };
  "yoke_private.calls_advance": { args: { turnId: string | null }; result: undefined };
  "yoke_private.calls_expire": { args: { max?: number | null; skip?: number | null }; result: boolean | null };
  "yoke_private.calls_finish": { args: { results: JsonArgument }; result: undefined };
  "yoke_private.calls_running": { args: { turnId: string | null; whole?: boolean | null }; result: unknown };
  "yoke_private.can_see_blob": {
    args: { tenantId: string | null; blobId: string | null; actorId: string | null };
    result: boolean | null;
  };
  "yoke_private.check_attachments": { args: { tenantId: string | null; attachments: JsonArgument }; result: unknown };
  "yoke_private.check_branch": { args: { conversationId: string | null; branchId: string | null }; result: undefined };
  "yoke_private.check_config": {
    args: { tenantId: string | null; name: string | null; config: JsonArgument };
    result: unknown;
  };
  "yoke_private.check_epoch": { args: { epoch: string | null }; result: boolean | null };
  "yoke_private.check_grantee": { args: { role: string | null }; result: string | null };
  "yoke_private.check_handler": {
    args: { handler: string | null; arguments?: readonly string[] | null };
    result: string | null;
  };
  "yoke_private.check_hook": { args: { agent: string | null; kind: string | null }; result: undefined };
  "yoke_private.check_memory_owner": {
    args: { tenantId: string | null; actorId: string | null };
    result: string | null;
  };
  "yoke_private.check_name": { args: { label: string | null; value: string | null }; result: string | null };
  "yoke_private.check_object": { args: { label: string | null; value: JsonArgument }; result: unknown };
  "yoke_private.check_page": { args: { maxRows: number | null }; result: number | null };
  "yoke_private.check_reader": {
    args: { tenantId: string | null; conversationId: string | null; viewerActorId?: string | null };
    result: Row<"yoke.conversations">;
  };
  "yoke_private.check_search": {
    args: { tenantId: string | null; viewerId: string | null; conversationId: string | null; branchId: string | null };
    result: Row<"yoke.conversations">;
  };
  "yoke_private.check_self": { args: { tenantId: string | null; actorId: string | null }; result: undefined };
  "yoke_private.check_size": {
    args: { label: string | null; value: string | null; maxBytes: number | null };
    result: undefined;
  };
  "yoke_private.check_status": {
    args: { status: string | null; known: readonly string[] | null };
    result: string[] | null;
  };
  "yoke_private.check_time_zone": { args: { timeZone: string | null }; result: string | null };
  "yoke_private.check_type": {
    args: { label: string | null; value: JsonArgument; type: string | null };
    result: unknown;
  };
  "yoke_private.check_viewer": {
    args: { tenantId: string | null; conversationId: string | null; actorId: string | null };
    result: undefined;
  };
  "yoke_private.child_by_id": { args: { id: string | null }; result: Row<"yoke_private.children">[] };
  "yoke_private.child_depth": { args: { conversationId: string | null }; result: number | null };
  "yoke_private.child_row": { args: { id: string | null }; result: Row<"yoke.conversations"> };
  "yoke_private.children_lock": { args: { locked: readonly string[] | null }; result: string[] | null };
  "yoke_private.chore_finish": { args: { turnId: string | null; chore: string | null }; result: undefined };
  "yoke_private.chore_request": { args: { monologueId: string | null; chore: string | null }; result: undefined };
  "yoke_private.cleared_parts": { args: { body: JsonArgument; trace: JsonArgument }; result: unknown };
  "yoke_private.clock": { args: Record<never, never>; result: Date | null };
  "yoke_private.clock_follow": { args: { workerId: string | null }; result: undefined };
  "yoke_private.clock_offset": { args: Record<never, never>; result: unknown };
  "yoke_private.config_schema": { args: Record<never, never>; result: unknown };
  "yoke_private.conversation_by_id": { args: { id: string | null }; result: Row<"yoke.conversations">[] };
  "yoke_private.conversion_get": {
    args: { tenantId: string | null; blobId: string | null };
    result: Row<"yoke_private.conversion_get">[];
  };
  "yoke_private.conversion_put": {
    args: {
      tenantId: string | null;
      blobId: string | null;
      isFinal: boolean | null;
      mediaType?: string | null;
      data?: Uint8Array | string | null;
      text?: string | null;
      note?: string | null;
    };
    result: undefined;
  };
  "yoke_private.conversions_prune": { args: Record<never, never>; result: undefined };
  "yoke_private.copy_cost": { args: { body: JsonArgument; listeners?: number | null }; result: number | null };
  "yoke_private.crashes_after_progress": {
    args: { turnId: string | null; crashes: number | null };
    result: number | null;
  };
  "yoke_private.cron_field": {
    args: {
      label: string | null;
      text: string | null;
      first: number | null;
      last: number | null;
      names?: readonly string[] | null;
    };
    result: number[] | null;
  };
  "yoke_private.cron_next": {
    args: { cron: string | null; timeZone: string | null; after: Date | string | null };
    result: Date | null;
  };
  "yoke_private.cron_parse": { args: { cron: string | null }; result: Row<"yoke_private.cron_parse"> };
  "yoke_private.cron_value": {
    args: { text: string | null; first: number | null; last: number | null; names: readonly string[] | null };
    result: number | null;
  };
  "yoke_private.decider": {
    args: { tenantId: string | null; callId: string | null; decidedBy: string | null };
    result: string | null;
  };
  "yoke_private.declined_turn_settle": { args: { turnId: string | null }; result: undefined };
  "yoke_private.declined_turns_review": { args: Record<never, never>; result: boolean | null };
  "yoke_private.definition_version": {
    args: { actorId: string | null };
    result: Row<"yoke_private.definition_version">[];
  };
  "yoke_private.delegation_settle": {
    args: { callId: string | null; dueSince?: Date | string | null };
    result: boolean | null;
  };
  "yoke_private.delegations_retry": { args: Record<never, never>; result: Row<"yoke_private.delegations_retry"> };
  "yoke_private.deliveries_claim": {
    args: { workerId: string | null; room: JsonArgument; held: readonly string[] | null };
    result: Row<"yoke_private.deliveries_claim">;
  };
  "yoke_private.delivery_begin": {
    args: { id: string | null; attempt: number | null; wasErased: boolean | null };
    result: boolean | null;
  };
  "yoke_private.delivery_record": {
    args: { id: string | null; attempt: number | null; progress: JsonArgument };
    result: undefined;
  };
  "yoke_private.direct_input_trace": { args: { actorId: string | null }; result: unknown };
  "yoke_private.draft_read": {
    args: { tenantId: string | null; turnId: string | null; held: JsonArgument };
    result: unknown;
  };
  "yoke_private.drafts_prune": { args: Record<never, never>; result: undefined };
  "yoke_private.drafts_write": { args: { chunks: JsonArgument }; result: string[] | null };
  "yoke_private.due_tasks": { args: { workerId?: string | null }; result: string[] | null };
  "yoke_private.emit": {
    args: { tenantId: string | null; conversationId: string | null; type: string | null; payload: JsonArgument };
    result: undefined;
  };
  "yoke_private.emit_with_root": {
    args: { tenantId: string | null; conversationId: string | null; type: string | null; payload: JsonArgument };
    result: undefined;
  };
  "yoke_private.epoch": { args: Record<never, never>; result: string | null };
  "yoke_private.erase": { args: { tenantId: string | null; messageIds: readonly string[] | null }; result: undefined };
  "yoke_private.erase_attempt": {
    args: { tenantId: string | null; messageIds: readonly string[] | null; forumWait: string | null };
    result: undefined;
  };
  "yoke_private.erasure_lock": {
    args: { messageIds: readonly string[] | null; forumWait: string | null };
    result: string[] | null;
  };
  "yoke_private.erasure_reach": { args: { messageIds: readonly string[] | null }; result: string[] | null };
  "yoke_private.explain_calls": { args: { stepId: string | null }; result: Row<"yoke_private.finding">[] };
  "yoke_private.explain_delegations": { args: { stepId: string | null }; result: Row<"yoke_private.finding">[] };
  "yoke_private.explain_outbox": {
    args: { stage: string | null; joinId: string | null; messageId: string | null };
    result: Row<"yoke_private.finding">[];
  };
  "yoke_private.explain_review": { args: { stepId: string | null }; result: Row<"yoke_private.finding">[] };
  "yoke_private.file_entry": { args: { definitions: JsonArgument; name: string | null }; result: unknown };
  "yoke_private.find_agent_stint": {
    args: { tenantId: string | null; forumId: string | null; actorId: string | null };
    result: Row<"yoke.participants">;
  };
  "yoke_private.find_conversation": {
    args: { tenantId: string | null; conversationId: string | null };
    result: Row<"yoke.conversations">;
  };
  "yoke_private.find_message": {
    args: { tenantId: string | null; messageId: string | null };
    result: Row<"yoke.messages">;
  };
  "yoke_private.find_subscription": { args: { name: string | null }; result: Row<"yoke_private.subscriptions"> };
  "yoke_private.find_turn": { args: { tenantId: string | null; turnId: string | null }; result: Row<"yoke.turns"> };
  "yoke_private.follow_up_add": {
    args: { callId: string | null; prompt: string | null; runAt: Date | string | null; delay: string | null };
    result: Date | null;
  };
  "yoke_private.forum_joins": { args: { tenantId: string | null; forumId: string | null }; result: string[] | null };
  "yoke_private.forum_people": { args: { forumId: string | null }; result: Row<"yoke_private.forum_people">[] };
  "yoke_private.forums_delete_attempt": {
    args: { tenantId: string | null; forumIds: readonly string[] | null; forumWait: string | null };
    result: undefined;
  };
  "yoke_private.forums_drop": { args: { forumIds: readonly string[] | null }; result: undefined };
  "yoke_private.forums_lock": { args: { forumIds: readonly string[] | null; wait: string | null }; result: undefined };
  "yoke_private.forums_of": { args: { messageIds: readonly string[] | null }; result: string[] | null };
  "yoke_private.forums_watch": { args: { forumIds: readonly string[] | null }; result: undefined };
  "yoke_private.gate_count": {
    args: { gateId: string | null; at: Date | string | null; requests: number | null; tokens: number | null };
    result: undefined;
  };
  "yoke_private.gate_enter": {
    args: {
      gateId: string | null;
      model: string | null;
      limits: JsonArgument;
      callId: string | null;
      turnId: string | null;
      fence: number | null;
      tokens: number | null;
      stays: boolean | null;
    };
    result: Row<"yoke_private.gate_enter">;
  };
  "yoke_private.gate_follow": {
    args: {
      gateId: string | null;
      callId: string | null;
      turnId: string | null;
      fence: number | null;
      tokens: number | null;
      earlierId: string | null;
      earlierTokens: number | null;
    };
    result: number | null;
  };
  "yoke_private.gate_keep_room": {
    args: { gateId: string | null; turnId: string | null; fence: number | null; tokens: number | null };
    result: undefined;
  };
  "yoke_private.gate_leave": {
    args: {
      gateId: string | null;
      model: string | null;
      callId: string | null;
      ms: number | null;
      outcome: string | null;
      tokens?: number | null;
      cause?: string | null;
      retryAfterMs?: number | null;
      forumId?: string | null;
      isRepeat?: boolean | null;
    };
    result: undefined;
  };
  "yoke_private.gate_lock": {
    args: { gateId: string | null; model?: string | null };
    result: Row<"yoke_private.gates">;
  };
  "yoke_private.gate_running": { args: { gateId: string | null }; result: number | null };
  "yoke_private.gates_review": { args: Record<never, never>; result: Row<"yoke_private.gates_review">[] };
  "yoke_private.handoff_refusal": {
    args: { tenantId: string | null; forumId: string | null; toActorId: string | null };
    result: string | null;
  };
  "yoke_private.handoffs_are_spent": { args: { forumId: string | null }; result: boolean | null };
  "yoke_private.has_declined": {
    args: { turnId: string | null; fence: number | null; profile: string | null };
    result: boolean | null;
  };
  "yoke_private.has_model": { args: { actorId: string | null }; result: boolean | null };
  "yoke_private.history_search": {
    args: {
      tenantId: string | null;
      viewerId: string | null;
      question: string | null;
      conversationId: string | null;
      branchId: string | null;
      beforeId: string | null;
      maxRows: number | null;
      requesterId: string | null;
    };
    result: Row<"yoke_private.history_search">[];
  };
  "yoke_private.holds_verify": { args: { workerId: string | null; holds: JsonArgument }; result: string | null };
  "yoke_private.hook_run": {
    args: { agent: string | null; kind: string | null; context: JsonArgument };
    result: unknown;
  };
  "yoke_private.hooks_of": { args: { actorId: string | null }; result: unknown };
  "yoke_private.identity": { args: { id: string | null; key: string | null; metadata: JsonArgument }; result: unknown };
  "yoke_private.if_small": { args: { value: JsonArgument }; result: unknown };
  "yoke_private.inputs_show": { args: { messageIds: readonly string[] | null }; result: undefined };
  "yoke_private.irregular_forms": { args: { words: readonly string[] | null }; result: string[] | null };
  "yoke_private.is_active": {
    args: { tenantId: string | null; conversationId: string | null; actorId: string | null };
    result: boolean | null;
  };
  "yoke_private.is_due_deadlines": { args: { workerId: string | null }; result: boolean | null };
  "yoke_private.is_due_declined": { args: { workerId: string | null }; result: boolean | null };
  "yoke_private.is_due_delegations": { args: { workerId: string | null }; result: boolean | null };
  "yoke_private.is_due_delivery": { args: { workerId: string | null }; result: boolean | null };
  "yoke_private.is_due_egress": { args: { workerId: string | null }; result: boolean | null };
  "yoke_private.is_due_gates": { args: { workerId: string | null }; result: boolean | null };
  "yoke_private.is_due_handoffs": { args: { workerId: string | null }; result: boolean | null };
  "yoke_private.is_due_ingestion": { args: { workerId: string | null }; result: boolean | null };
  "yoke_private.is_due_processor": { args: { workerId: string | null }; result: boolean | null };
  "yoke_private.is_due_replies": { args: { workerId: string | null }; result: boolean | null };
  "yoke_private.is_due_timers": { args: { workerId: string | null }; result: boolean | null };
  "yoke_private.is_due_trash": { args: { workerId: string | null }; result: boolean | null };
  "yoke_private.is_open_to": {
    args: { turnId: string | null; fence: number | null; profile: string | null };
    result: boolean | null;
  };
  "yoke_private.is_pattern": { args: { pattern: string | null }; result: boolean | null };
  "yoke_private.is_stopped": { args: { trace: JsonArgument }; result: boolean | null };
  "yoke_private.jobs_add": { args: { tasks: readonly string[] | null; workerId: string | null }; result: undefined };
  "yoke_private.jobs_recover": { args: { jobPool: string | null; runningTasks: JsonArgument }; result: undefined };
  "yoke_private.join_branch": { args: { forumId: string | null; branchId: string | null }; result: undefined };
  "yoke_private.join_by_id": { args: { id: string | null }; result: Row<"yoke_private.joins">[] };
  "yoke_private.keyword_fault": { args: { keyword: string | null; value: JsonArgument }; result: string | null };
  "yoke_private.limit_defaults": { args: Record<never, never>; result: unknown };
  "yoke_private.limit_has_stream_left": {
    args: { tenantId: string | null; actorId: string | null };
    result: boolean | null;
  };
  "yoke_private.limit_lock": { args: { actorId: string | null }; result: boolean | null };
  "yoke_private.limit_spend": {
    args: { tenantId: string | null; actorId: string | null; name: string | null };
    result: unknown;
  };
  "yoke_private.limit_value": { args: { tenantId: string | null; name: string | null }; result: number | null };
  "yoke_private.lineage": { args: { branchId: string | null }; result: Row<"yoke_private.lineage">[] };
  "yoke_private.live_turn_by_id": { args: { id: string | null }; result: Row<"yoke_private.live_turns">[] };
  "yoke_private.lock_call": {
    args: { tenantId: string | null; callId: string | null };
    result: Row<"yoke_private.tool_calls">;
  };
  "yoke_private.lock_conversation": {
    args: { tenantId: string | null; conversationId: string | null };
    result: Row<"yoke.conversations">;
  };
  "yoke_private.lock_for_change": {
    args: { tenantId: string | null; conversationId: string | null };
    result: Row<"yoke.conversations">;
  };
  "yoke_private.lock_forum": { args: { tenantId: string | null; forumId: string | null }; result: undefined };
  "yoke_private.lock_monologue": { args: { joinId: string | null }; result: Row<"yoke_private.joins"> };
  "yoke_private.lock_reply": {
    args: { tenantId: string | null; replyId: string | null };
    result: Row<"yoke_private.reviews">;
  };
  "yoke_private.lock_set_aside": {
    args: { tenantId: string | null; id: number | null };
    result: Row<"yoke_private.outbox">;
  };
  "yoke_private.member_actor": { args: { tenantId: string | null }; result: string | null };
  "yoke_private.member_conversations": { args: Record<never, never>; result: (string | null)[] };
  "yoke_private.member_level": { args: Record<never, never>; result: boolean | null };
  "yoke_private.member_sees_blob": { args: { blobId: string | null }; result: boolean | null };
  "yoke_private.member_self": { args: Record<never, never>; result: string | null };
  "yoke_private.memory_forget": { args: { callId: string | null; key: string | null }; result: boolean | null };
  "yoke_private.memory_lock": {
    args: { tenantId: string | null; actorId: string | null; key: string | null; writer: string | null };
    result: Row<"yoke.memories">;
  };
  "yoke_private.memory_remember": {
    args: { callId: string | null; key: string | null; text: string | null };
    result: undefined;
  };
  "yoke_private.memory_remove": {
    args: { tenantId: string | null; actorId: string | null; key: string | null; writer: string | null };
    result: boolean | null;
  };
  "yoke_private.memory_view": { args: { turnId: string | null; withMemories: boolean | null }; result: unknown };
  "yoke_private.memory_write": {
    args: {
      tenantId: string | null;
      actorId: string | null;
      key: string | null;
      text: string | null;
      writer: string | null;
      sourceIds: readonly string[] | null;
      turnId: string | null;
    };
    result: Row<"yoke.memories">;
  };
  "yoke_private.mentions": { args: { body: JsonArgument; name: string | null }; result: boolean | null };
  "yoke_private.message_by_id": { args: { id: string | null }; result: Row<"yoke.messages">[] };
  "yoke_private.message_copies": { args: { messageId: string | null }; result: string[] | null };
  "yoke_private.messages_mark": {
    args: { messageIds: readonly string[] | null; mark: JsonArgument };
    result: undefined;
  };
  "yoke_private.mirrors_of": { args: { conversationIds: readonly string[] | null }; result: string[] | null };
  "yoke_private.monologue_page": {
    args: {
      monologueId: string | null;
      actorId: string | null;
      afterSeq: number | null;
      lastSeq: number | null;
      summarised: boolean | null;
      maxBytes?: number | null;
    };
    result: unknown;
  };
  "yoke_private.monologue_summarised": {
    args: { monologueId: string | null; actorId: string | null; afterSeq: number | null };
    result: unknown;
  };
  "yoke_private.monologue_suspects": {
    args: { monologueId: string | null; turnId: string | null; lastSeq: number | null };
    result: Row<"yoke_private.monologue_suspects">;
  };
  "yoke_private.monologues_behind_summary": { args: { monologueId: string | null }; result: (string | null)[] };
  "yoke_private.monologues_read": {
    args: { reads: JsonArgument; pageBytes?: number | null };
    result: Row<"yoke_private.monologues_read">[];
  };
  "yoke_private.name_field": {
    args: { path: string | null; object: JsonArgument; key: string | null };
    result: unknown;
  };
  "yoke_private.new_id": { args: Record<never, never>; result: string | null };
  "yoke_private.new_message": {
    args: {
      tenantId: string | null;
      conversationId: string | null;
      body: JsonArgument;
      inMonologue: boolean | null;
      type?: string | null;
      author?: string | null;
      branchId?: string | null;
      relations?: JsonArgument;
      sourceId?: string | null;
      turnId?: string | null;
      gate?: string | null;
      trace?: JsonArgument;
    };
    result: Row<"yoke_private.new_message">;
  };
  "yoke_private.new_secret": { args: { prefix: string | null }; result: string | null };
  "yoke_private.normalise_body": { args: { body: JsonArgument }; result: unknown };
  "yoke_private.normalise_part": { args: { path: string | null; part: JsonArgument }; result: unknown };
  "yoke_private.notify": { args: { channel: string | null; payload: string | null }; result: undefined };
  "yoke_private.now": { args: Record<never, never>; result: Date | null };
  "yoke_private.outbox_behind": {
    args: { stage: string | null; tenants: readonly string[] | null };
    result: string[] | null;
  };
  "yoke_private.outbox_copy": {
    args: { stage: string | null; ids: readonly number[] | null; definitions: JsonArgument };
    result: undefined;
  };
  "yoke_private.outbox_copy_singly": {
    args: { stage: string | null; ids: readonly number[] | null; definitions: JsonArgument };
    result: undefined;
  };
  "yoke_private.outbox_drain": {
    args: {
      stage: string | null;
      maxRows: number | null;
      definitions: JsonArgument;
      singly: boolean | null;
      await: string | null;
      afterTenant?: string | null;
      onlyTenant?: string | null;
      except?: readonly string[] | null;
    };
    result: Row<"yoke_private.outbox_drain">;
  };
  "yoke_private.outbox_of": {
    args: { stage: string | null; tenantId: string | null };
    result: Row<"yoke_private.outbox">[];
  };
  "yoke_private.outbox_ready": { args: { stage: string | null }; result: Row<"yoke_private.outbox_ready">[] };
  "yoke_private.outbox_share": {
    args: { stage: string | null; tenants: readonly string[] | null; share: number | null; only: string | null };
    result: Row<"yoke_private.outbox_share">;
  };
  "yoke_private.outbox_tenants": {
    args: { stage: string | null; after: string | null; max: number | null; except: readonly string[] | null };
    result: string[] | null;
  };
  "yoke_private.outbox_withhold": {
    args: { joinId: string | null; turnId: string | null; reason: string | null };
    result: undefined;
  };
  "yoke_private.page_after": { args: { id: string | null }; result: string | null };
  "yoke_private.page_before": { args: { id: string | null }; result: string | null };
  "yoke_private.passage_count": { args: { terms: readonly number[] | null }; result: number | null };
  "yoke_private.passage_rank": {
    args: {
      tenantId: string | null;
      collections: readonly string[] | null;
      question: string | null;
      maxRows: number | null;
    };
    result: Row<"yoke_private.passage_rank">[];
  };
  "yoke_private.passage_words": {
    args: { title: string | null; headings: readonly string[] | null; text: string | null };
    result: Row<"yoke_private.passage_words">[];
  };
  "yoke_private.personal_mark": { args: { stepId: string | null }; result: unknown };
  "yoke_private.personal_pass_up": { args: { stepId: string | null; result: JsonArgument }; result: undefined };
  "yoke_private.portable_parts": { args: { body: JsonArgument; withMedia: boolean | null }; result: unknown };
  "yoke_private.posting_tier": { args: { weight: number | null }; result: number | null };
  "yoke_private.question_names": {
    args: { splitQuestion: string | null; name: string | null };
    result: string[] | null;
  };
  "yoke_private.question_parts": { args: { question: string | null }; result: Row<"yoke_private.question_parts"> };
  "yoke_private.question_period": { args: { question: string | null; timeZone: string | null }; result: unknown };
  "yoke_private.question_words": { args: { question: string | null }; result: Row<"yoke_private.question_words">[] };
  "yoke_private.recall_boost": {
    args: { isNamed: boolean | null; period: string | null; createdAt: Date | string | null; bytes: number | null };
    result: number | null;
  };
  "yoke_private.recall_combinations": {
    args: {
      words: readonly number[] | null;
      rates: readonly number[] | null;
      size: number | null;
      maxHits: number | null;
    };
    result: (number[] | null)[];
  };
  "yoke_private.recall_rank": {
    args: {
      tenantId: string | null;
      viewerId: string | null;
      question: string | null;
      conversationId: string | null;
      branchId: string | null;
      beforeId: string | null;
      maxRows: number | null;
      matchesOnly?: boolean | null;
      timeZone?: string | null;
    };
    result: Row<"yoke_private.recall_rank">[];
  };
  "yoke_private.recall_scope_of": {
    args: {
      tenantId: string | null;
      viewerId: string | null;
      conversationId: string | null;
      branchId: string | null;
      beforeId: string | null;
      period: string | null;
    };
    result: Row<"yoke_private.recall_scope">;
  };
  "yoke_private.recorded_settings": { args: Record<never, never>; result: unknown };
  "yoke_private.removal_run": {
    args: { function: string | null; tenantId: string | null; ids: readonly string[] | null };
    result: undefined;
  };
  "yoke_private.replies_expire": { args: { max?: number | null; skip?: number | null }; result: boolean | null };
  "yoke_private.reply_drop": {
    args: { turnId: string | null; outcome: string | null; decidedBy: string | null };
    result: undefined;
  };
  "yoke_private.requester_approvals": {
    args: {
      tenantId: string | null;
      actorId: string | null;
      forumId: string | null;
      statuses: readonly string[] | null;
      beforeId: string | null;
      maxRows: number | null;
    };
    result: Row<"yoke.approvals">[];
  };
  "yoke_private.required_field": {
    args: { path: string | null; object: JsonArgument; key: string | null };
    result: unknown;
  };
  "yoke_private.reviewers_of": { args: { turnId: string | null }; result: unknown };
  "yoke_private.rule_compile": {
    args: { tableName: string | null; event: string | null; rule: string | null };
    result: string | null;
  };
  "yoke_private.rule_function": { args: { tableName: string | null; event: string | null }; result: string | null };
  "yoke_private.rules_in_order": { args: Record<never, never>; result: Row<"yoke_private.table_rules">[] };
  "yoke_private.running_call": { args: { callId: string | null }; result: Row<"yoke.tool_calls"> };
  "yoke_private.schedules_fire": { args: { max?: number | null; skip?: number | null }; result: boolean | null };
  "yoke_private.schema_fault": { args: { schema: JsonArgument }; result: string | null };
  "yoke_private.search_fold": { args: { text: string | null }; result: string | null };
  "yoke_private.search_forms": { args: { word: string | null }; result: string[] | null };
  "yoke_private.search_index": {
    args: { tenantId: string | null; conversationIds: readonly string[] | null; query: string | null };
    result: Row<"yoke_private.search_index">[];
  };
  "yoke_private.search_key": { args: { conversationId: string | null; block: number | null }; result: number | null };
  "yoke_private.search_keys": {
    args: { tenantId: string | null; conversationId: string | null; seq: number | null };
    result: string[] | null;
  };
  "yoke_private.search_signs": { args: Record<never, never>; result: string | null };
  "yoke_private.search_split": { args: { text: string | null }; result: string | null };
  "yoke_private.search_syllable": { args: Record<never, never>; result: string | null };
  "yoke_private.search_text": { args: { body: JsonArgument }; result: string | null };
  "yoke_private.search_tokens": { args: { query: string | null }; result: string[] | null };
  "yoke_private.search_vector": { args: { text: string | null }; result: unknown };
  "yoke_private.searched_collections": {
    args: { tenantId: string | null; named: readonly string[] | null };
    result: string[] | null;
  };
  "yoke_private.seq_before": {
    args: { conversationId: string | null; lastSeq: number | null; time: Date | string | null };
    result: number | null;
  };
  "yoke_private.set_aside_delay": {
    args: { state: string | null; message: string | null; began: Date | string | null; attempts: number | null };
    result: unknown;
  };
  "yoke_private.setting_actor": { args: Record<never, never>; result: string | null };
  "yoke_private.setting_fault": {
    args: { schema: JsonArgument; value: JsonArgument; path: string | null };
    result: string | null;
  };
  "yoke_private.setting_wanted": { args: { schema: JsonArgument }; result: string | null };
  "yoke_private.sole_person": { args: { turnId: string | null }; result: string | null };
  "yoke_private.sought_words": {
    args: { tenantId: string | null; collections: readonly string[] | null; question: string | null };
    result: Row<"yoke_private.sought_words">[];
  };
  "yoke_private.sql_tool_run": { args: { callId: string | null; fence: number | null }; result: undefined };
  "yoke_private.statement_began": { args: Record<never, never>; result: Date | null };
  "yoke_private.stopwatch": { args: Record<never, never>; result: Date | null };
  "yoke_private.stream_prune": { args: { max?: number | null; skip?: number | null }; result: boolean | null };
  "yoke_private.subschemas": { args: { schema: JsonArgument }; result: Row<"yoke_private.subschemas">[] };
  "yoke_private.subscribe": {
    args: {
      name: string | null;
      kind: string | null;
      types: readonly string[] | null;
      tenantId: string | null;
      conversationId: string | null;
      includeMonologues: boolean | null;
    };
    result: undefined;
  };
  "yoke_private.subscriptions_prune": { args: { max?: number | null }; result: boolean | null };
  "yoke_private.suspects_pick": {
    args: { workerId: string | null; profile: string | null; max: number | null; onlyTenant: string | null };
    result: Row<"yoke_private.suspects_pick">;
  };
  "yoke_private.syllable_pairs": { args: { split: string | null }; result: string[] | null };
  "yoke_private.target_of": { args: { messageId: string | null }; result: Row<"yoke_private.target_of">[] };
  "yoke_private.tenant_delete_attempt": {
    args: { tenantId: string | null; ids: readonly string[] | null; forumWait: string | null };
    result: undefined;
  };
  "yoke_private.tenant_rows": { args: { tenantId: string | null }; result: Row<"yoke_private.tenant_rows">[] };
  "yoke_private.tenant_settings": { args: { tenantId: string | null }; result: unknown };
  "yoke_private.tenants_waiting": {
    args: {
      after: string | null;
      max: number | null;
      now: Date | string | null;
      profile: string | null;
      only?: string | null;
      except?: readonly string[] | null;
    };
    result: string[] | null;
  };
  "yoke_private.text_blocks": { args: { text: string | null }; result: Row<"yoke_private.text_blocks">[] };
  "yoke_private.text_body": { args: { text: string | null; format?: string | null }; result: unknown };
  "yoke_private.text_passages": { args: { text: string | null }; result: Row<"yoke_private.text_passages">[] };
  "yoke_private.text_pieces": { args: { text: string | null; maxBytes: number | null }; result: (string | null)[] };
  "yoke_private.time_zone_of": { args: { tenantId: string | null; actorId: string | null }; result: string | null };
  "yoke_private.timeline_first": {
    args: {
      conversationId: string | null;
      branchId: string | null;
      afterSeq: number | null;
      beforeSeq: number | null;
      maxRows: number | null;
    };
    result: Row<"yoke.messages">[];
  };
  "yoke_private.timeline_last": {
    args: { conversationId: string | null; branchId: string | null; beforeSeq: number | null; maxRows: number | null };
    result: Row<"yoke.messages">[];
  };
  "yoke_private.to_uuid": { args: { text: string | null }; result: string | null };
  "yoke_private.today": { args: Record<never, never>; result: string | null };
  "yoke_private.tools_for": { args: { tenantId: string | null }; result: Row<"yoke_private.tools">[] };
  "yoke_private.transfer_finish": { args: { callId: string | null }; result: boolean | null };
  "yoke_private.transfers_run": { args: Record<never, never>; result: Row<"yoke_private.transfers_run"> };
  "yoke_private.turn_counts": { args: Record<never, never>; result: Row<"yoke_private.turn_counts">[] };
  "yoke_private.turn_has_input": {
    args: { turnId: string | null; monologueId: string | null };
    result: boolean | null;
  };
  "yoke_private.turn_keep_first_author": {
    args: { turnId: string | null; monologueId: string | null };
    result: undefined;
  };
  "yoke_private.turn_labels": { args: { turnId: string | null }; result: string[] | null };
  "yoke_private.turn_metadata": {
    args: { conversationId: string | null; requesterId: string | null };
    result: Row<"yoke_private.turn_metadata">;
  };
  "yoke_private.turn_release": {
    args: {
      turnId: string | null;
      status: string | null;
      delay?: string | null;
      error?: string | null;
      crashed?: boolean | null;
    };
    result: undefined;
  };
  "yoke_private.turn_resume": { args: { turnId: string | null }; result: undefined };
  "yoke_private.turns_advance": { args: { turnIds: readonly string[] | null }; result: unknown };
  "yoke_private.turns_claim": {
    args: {
      workerId: string | null;
      profile: string | null;
      max: number | null;
      afterTenant: string | null;
      running?: JsonArgument;
      spare?: boolean | null;
      onlyTenant?: string | null;
    };
    result: Row<"yoke_private.turns_claim">;
  };
  "yoke_private.turns_commit": {
    args: { holds: JsonArgument; changes: JsonArgument; facts: JsonArgument };
    result: Row<"yoke_private.turns_commit">;
  };
  "yoke_private.turns_end": {
    args: { turnIds: readonly string[] | null; status: string | null; error: string | null };
    result: undefined;
  };
  "yoke_private.turns_recover": {
    args: { workerId: string | null; held: readonly string[] | null };
    result: undefined;
  };
  "yoke_private.turns_set_aside": { args: { workerId: string | null }; result: undefined };
  "yoke_private.turns_start": {
    args: { monologueIds: readonly string[] | null; requesterIds: readonly string[] | null };
    result: Row<"yoke_private.live_turns">[];
  };
  "yoke_private.turns_take_input": {
    args: { turnIds: readonly string[] | null; monologueIds: readonly string[] | null };
    result: undefined;
  };
  "yoke_private.undeclared_rows_delete": { args: { tenantId: string | null }; result: undefined };
  "yoke_private.undeclared_tables": { args: Record<never, never>; result: Row<"yoke_private.undeclared_tables">[] };
  "yoke_private.up_since": { args: Record<never, never>; result: Date | null };
  "yoke_private.upload_begin": {
    args: { callId: string | null; fence: number | null; storageKey: string | null };
    result: boolean | null;
  };
  "yoke_private.usage_today": {
    args: { tenantId: string | null; agent: string | null; named?: readonly string[] | null };
    result: Row<"yoke_private.usage_today">;
  };
  "yoke_private.wake": { args: { task: string | null }; result: undefined };
  "yoke_private.with_children": { args: { conversationIds: readonly string[] | null }; result: string[] | null };
  "yoke_private.with_monologues": { args: { forumIds: readonly string[] | null }; result: string[] | null };
  "yoke_private.work_surrender": { args: { workerId: string | null }; result: undefined };
  "yoke_private.worker_heartbeat": { args: { worker: JsonArgument }; result: Row<"yoke_private.worker_heartbeat"> };
  "yoke_private.worker_remove": { args: { workerId: string | null }; result: undefined };
  "yoke_private.workers_reap": { args: { since: Date | string | null }; result: undefined };
  "yoke_private.zone_offset": { args: { timeZone: string | null; utc: Date | string | null }; result: unknown };
}
