import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** Makes, reads and removes the benchmark's topics. */
final class Topics {
  private static final int PARTITIONS = 4;

  final String brokers;
  private final Admin admin;

  Topics(String brokers) {
    this.brokers = brokers;
    admin = Admin.create(Map.of("bootstrap.servers", brokers));
  }

  void create(String... names) throws Exception {
    admin
        .createTopics(Stream.of(names)
            .map(name -> new NewTopic(name, PARTITIONS, (short) 1))
            .toList())
        .all()
        .get();
    // Opening a reader waits for the leaders. A producer that comes before them can lose its first
    // batch.
    for (String name : names) readCommitted(name).close();
  }

  KafkaConsumer<byte[], byte[]> readCommitted(String topic) {
    var reader = new KafkaConsumer<>(
        Map.of(
            "bootstrap.servers",
            brokers,
            "isolation.level",
            "read_committed",
            "auto.offset.reset",
            "earliest",
            "max.poll.records",
            20_000,
            "receive.buffer.bytes",
            -1),
        new ByteArrayDeserializer(),
        new ByteArrayDeserializer());
    List<TopicPartition> partitions = IntStream.range(0, PARTITIONS)
        .mapToObj(number -> new TopicPartition(topic, number))
        .toList();
    reader.assign(partitions);
    partitions.forEach(reader::position);
    return reader;
  }

  /** By prefix, since Kafka Streams names its changelog topics after the job. */
  void removeAll(String prefix) throws Exception {
    admin
        .deleteTopics(admin.listTopics().names().get().stream()
            .filter(name -> name.startsWith(prefix))
            .toList())
        .all()
        .get();
  }
}
